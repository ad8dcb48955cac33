/*
 * graph.c
 *		graph(), which draws the pipeline in the language of Mermaid or of Graphviz.
 *
 * A name can hold any character.  So nodes are known by their numbers, and a name appears only in
 * a label, where everything that the language could take for markup is escaped.
 */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "jobs/views.h"
#include "pipeline/pipeline.h"
#include "pipeline/status.h"
#include "stream/backlog.h"

typedef enum Shape
{
	SHAPE_TABLE,
	SHAPE_STREAM,
	SHAPE_JOB,
	SHAPE_OUTSIDE
} Shape;

typedef enum Mark
{
	MARK_NONE,
	MARK_PAUSED,
	MARK_LAGGING,
	MARK_BROKEN,
	MARKS
} Mark;

static const struct
{
	const char *name;
	const char *fill;
	const char *stroke;
} marks[MARKS] = {
	[MARK_PAUSED] = {"paused", "#eeeeee", "#777777"},
	[MARK_LAGGING] = {"lagging", "#fff2cc", "#b8860b"},
	[MARK_BROKEN] = {"broken", "#ffd9d9", "#cc0000"},
};

/* How a Part is drawn. */
typedef struct Figure
{
	const Part *part;
	Shape shape;
	Mark mark;
	StringInfoData caption; /* the line below the name; it needs no escaping */
} Figure;

typedef struct Language
{
	const char *begin;
	void (*draw)(StringInfo out, const Figure *figure);
	const char *arrow;
	void (*define_mark)(StringInfo out, Mark mark); /* optional */
	const char *end;
} Language;

/* Captions */

static void
note(Figure *figure, Mark mark, const char *words)
{
	appendStringInfo(&figure->caption, ", %s", words);
	figure->mark = Max(figure->mark, mark);
}

/* A pipeline that keeps up is always a few seconds behind, so that is not worth a mark. */
static void
note_lag(Figure *figure, int64 pending, TimestampTz since)
{
	TimestampTz now = GetCurrentTimestamp();
	long long minutes = since == 0 || since > now ? 0 : (now - since) / USECS_PER_MINUTE;

	if (pending > 0)
		note(figure, MARK_NONE, psprintf("%lld pending", (long long) pending));
	if (minutes >= 2LL * MINS_PER_HOUR)
		note(figure, MARK_LAGGING, psprintf("%lld h behind", minutes / MINS_PER_HOUR));
	else if (minutes > 0)
		note(figure, MARK_LAGGING, psprintf("%lld min behind", minutes));
}

static void
describe_stream(Figure *figure, const StreamDef *stream)
{
	StreamStatus status = stream_status(stream, NULL);

	if (status.is_disabled || status.is_stale)
		note(figure, MARK_BROKEN, status.is_disabled ? "disabled" : "stale");
	note_lag(figure, status.changes, status.oldest_change);
}

/* The streams of a task or a sink are drawn too, and show their own lag. */
static void
describe_job(Figure *figure, const Job *job)
{
	JobStatus status = job_status(job, NULL);

	if (job_is_paused(job) || status.state.failures > 0)
		note(figure, job_is_paused(job) ? MARK_PAUSED : MARK_BROKEN,
			 job_state_name(job, &status.state));
	if (figure->shape == SHAPE_TABLE)
		note_lag(figure, status.pending_changes, status.current_as_of);
}

static Shape
shape_of(const Part *part)
{
	if (!OidIsValid(part->relid))
		return SHAPE_OUTSIDE;
	if (is_stream(part->relid))
		return SHAPE_STREAM;
	return get_rel_relkind(part->relid) == RELKIND_FOREIGN_TABLE &&
				   job_def_by_relid(part->relid) != NULL
			   ? SHAPE_JOB
			   : SHAPE_TABLE;
}

static Figure
figure_of(const Part *part)
{
	Figure figure = {part, shape_of(part)};

	initStringInfo(&figure.caption);
	appendStringInfoString(&figure.caption, part->kind);
	if (part->stream != NULL)
		describe_stream(&figure, part->stream);
	else if (part->job != NULL)
		describe_job(&figure, part->job);
	return figure;
}

/* Neither language can show a control character, so it is spelled as in an escape string. */
static char *
printable_name(const Part *part)
{
	StringInfoData name;

	initStringInfo(&name);
	for (const char *at = part->name; *at != '\0'; at++)
		if (!IS_HIGHBIT_SET(*at) && iscntrl((unsigned char) *at))
			appendStringInfo(&name, "\\x%02x", *at);
		else
			appendStringInfoChar(&name, *at);
	return name.data;
}

/* Mermaid */

static bool
is_letter_or_digit(char c)
{
	return !IS_HIGHBIT_SET(c) && isalnum((unsigned char) c);
}

/*
 * A label is read as Markdown and as HTML.  An underscore within a word means nothing to either.
 * Mermaid takes any line that has the word "direction" for a statement.
 */
static bool
is_plain_in_mermaid(const char *text, const char *at)
{
	if (*at == '_')
		return at > text && is_letter_or_digit(at[-1]) && is_letter_or_digit(at[1]);
	if (strncmp(at, "direction", strlen("direction")) == 0 &&
		!is_letter_or_digit(at[strlen("direction")]))
		return false;
	return IS_HIGHBIT_SET(*at) || is_letter_or_digit(*at) || strchr(" ./-", *at) != NULL;
}

/* Mermaid looks for \n, fa:icon and $$math$$ after it has decoded entities, so a tag splits those.
 */
static void
append_mermaid_text(StringInfo out, const char *text)
{
	for (const char *at = text; *at != '\0'; at++)
		if (is_plain_in_mermaid(text, at))
			appendStringInfoChar(out, *at);
		else
			appendStringInfo(out, "#%d;%s", *at, strchr("\\:$", *at) != NULL ? "<wbr>" : "");
}

static void
draw_in_mermaid(StringInfo out, const Figure *figure)
{
	static const char *const brackets[][2] = {[SHAPE_TABLE] = {"[(", ")]"},
											  [SHAPE_STREAM] = {"[/", "/]"},
											  [SHAPE_JOB] = {"(", ")"},
											  [SHAPE_OUTSIDE] = {"{{", "}}"}};

	appendStringInfo(out, "    n%d%s\"", figure->part->number, brackets[figure->shape][0]);
	append_mermaid_text(out, printable_name(figure->part));
	appendStringInfo(out, "<br>%s\"%s", figure->caption.data, brackets[figure->shape][1]);
	if (figure->mark != MARK_NONE)
		appendStringInfo(out, ":::%s", marks[figure->mark].name);
	appendStringInfoChar(out, '\n');
}

static void
define_mermaid_class(StringInfo out, Mark mark)
{
	appendStringInfo(out, "    classDef %s fill:%s,stroke:%s,color:#000000\n", marks[mark].name,
					 marks[mark].fill, marks[mark].stroke);
}

/* Graphviz */

/* A label expands backslash sequences, such as \N, and also the entities of HTML. */
static void
append_dot_text(StringInfo out, const char *text)
{
	for (const char *at = text; *at != '\0'; at++)
		if (*at == '&')
			appendStringInfoString(out, "&amp;");
		else
			appendStringInfo(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
}

static void
draw_in_dot(StringInfo out, const Figure *figure)
{
	static const char *const shapes[] = {[SHAPE_TABLE] = "cylinder",
										 [SHAPE_STREAM] = "parallelogram",
										 [SHAPE_JOB] = "box",
										 [SHAPE_OUTSIDE] = "hexagon"};

	appendStringInfo(out, "    n%d [shape=%s, label=\"", figure->part->number,
					 shapes[figure->shape]);
	append_dot_text(out, printable_name(figure->part));
	appendStringInfo(out, "\\n%s\"", figure->caption.data);
	if (figure->mark != MARK_NONE)
		appendStringInfo(out, ", style=filled, fillcolor=\"%s\", color=\"%s\"",
						 marks[figure->mark].fill, marks[figure->mark].stroke);
	appendStringInfoString(out, "]\n");
}

static const Language languages[] = {
	{"flowchart LR\n", draw_in_mermaid, "-->", define_mermaid_class, ""},
	{"digraph pipeline {\n    rankdir=LR\n", draw_in_dot, "->", NULL, "}\n"},
};

/* The values are places in "languages". */
static const OptionValue formats[] = {{"mermaid", 0}, {"dot", 1}, {NULL}};

PG_FUNCTION_INFO_V1(table_stream_graph);
Datum
table_stream_graph(PG_FUNCTION_ARGS)
{
	const Language *language =
		&languages[option_parse("format", formats, required_text_argument(fcinfo, 0, "format"))];
	List *parts = pipeline_parts();
	bool used[MARKS] = {false};
	StringInfoData out;
	ListCell *cell;
	ListCell *input;

	initStringInfo(&out);
	appendStringInfoString(&out, language->begin);
	foreach(cell, parts)
	{
		Figure figure = figure_of(lfirst(cell));

		language->draw(&out, &figure);
		used[figure.mark] = true;
	}
	foreach(cell, parts)
		foreach(input, ((Part *) lfirst(cell))->upstream)
			appendStringInfo(&out, "    n%d %s n%d\n", ((Part *) lfirst(input))->number,
							 language->arrow, ((Part *) lfirst(cell))->number);
	for (Mark mark = MARK_NONE + 1; mark < MARKS; mark++)
		if (used[mark] && language->define_mark != NULL)
			language->define_mark(&out, mark);
	appendStringInfoString(&out, language->end);

	/* The client ends the last line. */
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len - 1));
}
