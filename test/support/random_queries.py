"""Seeded random queries and changes, for comparing dynamic tables with their queries.

Every relation has the same four columns, so that any operator can go on top of any other.  Values
come from few enough that keys collide, groups empty and rows repeat.  Queries are deterministic:
whatever depends on an order sorts by all columns.

One more table, "labelled", also has an enum and reg* values, whose names change between refreshes.

Conditions on the time compare with dial(now()), which is the number that the dial showed at that
time.  So their bounds jump both ways, and to null, as the seed has it.
"""

import contextlib

COLUMNS = {"k": "int", "x": "int", "g": "text", "n": "numeric"}
VALUES = {
    "int": ["NULL", "0", "1", "1", "2", "3", "4"],
    "text": ["NULL", "'a'", "'a'", "'b'", "'c'", "''"],
    "numeric": ["NULL", "1", "2", "2.5", "-1.25", "7.125", "1", "2.5", "'NaN'", "'Infinity'"],
}
TABLES = ["keyed", "keyless", "parted"]
LABELS = {"e": ["NULL", *(f"(enum_range(NULL::mood))[{number}]" for number in (1, 2, 3))],
          "r": ["NULL", "'keyed'", "'thing_1'", "'thing_2'"],
          "t": ["NULL", "'mood'", "'thing_1'", "'thing_2'"]}

# Those of a session that refreshes the tables, but has not created them.
OTHER_SETTINGS = {
    "search_path": "pg_catalog", "TimeZone": "Asia/Tokyo", "DateStyle": "German",
    "timezone_abbreviations": "India", "IntervalStyle": "iso_8601", "extra_float_digits": "-3",
    "bytea_output": "escape", "default_text_search_config": "simple", "array_nulls": "off",
    "quote_all_identifiers": "on", "transform_null_equals": "on",
    "standard_conforming_strings": "off",
}

SCHEMA = """
    CREATE TABLE keyed (id serial PRIMARY KEY, k int, x int, g text, n numeric, unused json);
    CREATE TABLE keyless (k int, dropped int, x int, g text, n numeric);
    ALTER TABLE keyless DROP dropped;
    CREATE TABLE parted (k int, x int, g text, n numeric) PARTITION BY LIST (k);
    CREATE TABLE parted_low PARTITION OF parted FOR VALUES IN (0, 1);
    CREATE TABLE parted_rest (n numeric, g text, x int, k int);
    ALTER TABLE parted ATTACH PARTITION parted_rest DEFAULT;
    CREATE TYPE mood AS ENUM ('a', 'b', 'c');
    CREATE TYPE moods AS RANGE (subtype = mood);
    CREATE TABLE thing_1 ();
    CREATE TABLE thing_2 ();
    CREATE TABLE labelled (k int, x int, g text, n numeric, e mood, r regclass, t regtype);
    CREATE TABLE dial_history AS SELECT timestamptz '-infinity' AS since, 1 AS shown;
    CREATE FUNCTION dial(timestamptz) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN
        RETURN (SELECT shown FROM dial_history WHERE since <= $1 ORDER BY since DESC LIMIT 1); END';
    CREATE INDEX ON keyed (k);
    CREATE INDEX ON parted (x);
"""


def row_values(random):
    return ", ".join(random.choice(VALUES[type]) for type in COLUMNS.values())


def change(random):
    """A statement that inserts, updates or deletes a few rows of one table."""
    table = random.choice(2 * TABLES + ["labelled"])
    column, other = random.choice(list(COLUMNS)), random.choice(list(COLUMNS))
    where = f"{column} IS NOT DISTINCT FROM {random.choice(VALUES[COLUMNS[column]])}"
    kind = random.random()
    if kind < 0.45:
        more = LABELS if table == "labelled" else {}
        rows = [f"({', '.join([row_values(random), *map(random.choice, more.values())])})"
                for _ in range(random.randint(1, 3))]
        return (f"INSERT INTO {table} ({', '.join([*COLUMNS, *more])})"
                f" VALUES {', '.join(rows + rows[:1])}")
    if kind < 0.75:
        return f"UPDATE {table} SET {other} = {random.choice(VALUES[COLUMNS[other]])} WHERE {where}"
    return f"DELETE FROM {table} WHERE {where if kind < 0.98 else 'true'}"


def rename(random):
    """Statements that swap two names which values can show."""
    command, one, other = random.choice([
        ("ALTER TYPE mood RENAME VALUE '{}' TO '{}'", *random.sample("abc", 2)),
        ("ALTER TABLE {} RENAME TO {}", "thing_1", "thing_2"),
        ("ALTER TABLE keyed RENAME {} TO {}", "id", "unused")])
    steps = (one, "spare"), (other, one), ("spare", other)
    return "; ".join(command.format(*step) for step in steps)


def turn_dial(random):
    return f"INSERT INTO dial_history VALUES (clock_timestamp(), {random.randrange(40)})"


def with_key(random, query):
    """A query over that one whose key includes k, as "frozen" needs."""
    return random.choice([
        "SELECT k, count(*)::int AS x, g, sum(n) AS n FROM ({}) AS r GROUP BY k, g",
        "SELECT k, min(x) AS x, string_agg(g, '' ORDER BY g) AS g, max(n) AS n FROM ({}) AS r"
        " GROUP BY k"]).format(query)


PRINTED_NAMES = ["concat(r)", "format('%s', t)", "to_json(ROW(r))::text", "ARRAY[t]::text"]


def prints_names(query):
    """Whether the query prints a reg* value, and so cannot be maintained."""
    return any(text in query for text in PRINTED_NAMES)


class Queries:
    """Makes queries over the given relations, and counts the operators that it has used."""

    def __init__(self, random, relations, used):
        self.random = random
        self.relations = list(relations)
        self.used = used
        self.aliases = 0
        self.may_use_time = True

    def alias(self):
        self.aliases += 1
        return f"t{self.aliases}"

    def pick(self, *choices):
        return self.random.choice(choices)

    @contextlib.contextmanager
    def timeless(self, wanted=True):
        """For the places where a condition on the time makes every refresh full."""
        before = self.may_use_time
        self.may_use_time = before and not wanted
        yield
        self.may_use_time = before

    def one_of(self, methods, *arguments):
        method = self.random.choice(methods)
        self.used[method.__name__] += 1
        return method(self, *arguments)

    # Expressions over the rows of some aliases.  Those with a depth may have subqueries.

    def column(self, aliases, type):
        names = [name for name in COLUMNS if COLUMNS[name] == type]
        return f"{self.pick(*aliases)}.{self.pick(*names)}"

    def value(self, aliases, type, depth=0):
        one, other = self.column(aliases, type), self.column(aliases, type)
        if depth > 0 and self.random.random() < 0.15:
            return self.one_of(self.SCALARS, aliases, type, depth - 1)
        if self.random.random() < 0.7:
            return one
        if type == "text" and self.random.random() < 0.3:
            return self.text_by_settings(self.column(aliases, "int"), one)
        mixed = {"int": f"({one} + {other}) % 5", "text": f"left({one} || {other}, 1)",
                 "numeric": f"{one} + {self.column(aliases, 'int')}"}[type]
        return self.pick(mixed, f"coalesce({one}, {other})",
                         f"CASE WHEN {self.condition(aliases, depth)} THEN {one} END")

    def text_by_settings(self, number, text):
        self.used["settings"] += 1
        time = f"(timestamp '2020-01-02' + {number} * interval '1 hour')"
        return self.pick(
            f"({time} AT TIME ZONE 'IST')::text", f"({time} || ' IST')::timestamptz::text",
            f"({number} * interval '1 day')::text", f"({number} / 3::float8)::text",
            f"convert_to({text}, 'UTF8')::text", f"to_tsvector({text} || ' cats')::text",
            f"('{{NULL,' || md5({text}) || '}}')::text[]::text",
            f"format('%I', concat('x', {text}))", f"({text} || E'\\\\' || date '2020-01-02')")

    def row(self, aliases, depth=0):
        return ", ".join(f"{self.value(aliases, type, depth)} AS {name}"
                         for name, type in COLUMNS.items())

    def any_type(self):
        return self.pick("int", "int", "int", "text", "numeric")

    def condition(self, aliases, depth=0):
        type = self.any_type()
        one, other = self.column(aliases, type), self.column(aliases, type)
        chance = self.random.random()
        if depth > 0 and chance < 0.5:
            return self.one_of(self.TESTS, aliases, depth - 1)
        if 0.75 < chance <= 0.85 and len(aliases) == 1 and self.may_use_time:
            return self.time_condition(aliases)
        if chance > 0.85:
            return (f"({self.condition(aliases, depth)} {self.pick('OR', 'OR', 'AND')}"
                    f" {self.pick('', 'NOT ')}{self.condition(aliases)})")
        return self.pick(f"{one} IS NOT NULL", f"{one} <= {other}",
                         f"ROW({one})::record = ROW({other})::record",
                         f"{one} IS DISTINCT FROM {self.pick(*VALUES[type])}",
                         f"{one} >= {self.pick(*VALUES[type][1:4])}")

    def time_condition(self, aliases):
        self.used["time conditions"] += 1
        digit = f"dial(now()) / {self.pick(1, 7)} % 5"
        number, other = self.column(aliases, "int"), self.column(aliases, "int")
        return self.pick(
            f"{number} {self.pick('<', '<=', '=', '>=', '>', '<>')} {digit}",
            f"nullif({digit}, 2) <= {self.column(aliases, 'numeric')}",
            f"{number} BETWEEN {digit} - 1 AND {digit}", f"{digit} - {number} < {other}",
            f"coalesce({number}, 1) IN ({digit}, 4)", f"{digit} > 0",
            f"date '2020-01-01' + {number} > date '2020-01-01' + {digit}")

    def equality(self, left, right):
        type = self.any_type()
        return f"{self.column(left, type)} = {self.column(right, type)}"

    def link(self, left, right):
        type = self.any_type()
        one, other = self.column(left, type), self.column(right, type)
        equality = self.equality(left, right)
        return self.pick(equality, equality, equality, f"{equality} AND {one} = {other}",
                         f"{equality} AND {one} <> {other}", f"{one} < {other}",
                         f"{equality} AND {self.condition(left + right)}",
                         f"{one} IS NOT DISTINCT FROM {other}")

    def aggregate(self, alias, type):
        value, number = self.value([alias], type), self.value([alias], "int")
        anything = self.column([alias], self.any_type())
        call = self.pick(f"min({value})", f"max({value})", *{
            "int": ["count(*)", "count(*)", f"count({anything})", f"sum({value})",
                    f"count(DISTINCT {anything})", f"sum(DISTINCT {value})"],
            "text": [f"max({value})", f"min(DISTINCT {value})",
                     f"string_agg({value}, '' ORDER BY {value})"],
            "numeric": [f"sum({value})", f"sum({value})", f"avg({value})", f"avg({number})",
                        f"sum(DISTINCT {value})", f"avg(DISTINCT {number})",
                        f"percentile_disc(0.5) WITHIN GROUP (ORDER BY {value})"]}[type])
        if self.random.random() < 0.15:
            call += f" FILTER (WHERE {self.condition([alias])})"
        return f"{call}::{type}"

    def order(self, alias):
        names = self.random.sample(list(COLUMNS), len(COLUMNS))
        return ", ".join(f"{alias}.{name}{self.pick('', ' DESC', ' NULLS FIRST')}"
                         for name in names)

    # Subqueries in expressions

    def correlated(self, outer, depth):
        """FROM and WHERE of a subquery, and the alias of its rows."""
        item, alias = self.item(depth)
        conditions = [self.link(outer, [alias])] if self.random.random() < 0.8 else []
        if self.random.random() < 0.3:
            conditions.append(self.condition(self.pick([alias], outer + [alias]), depth))
        return f"FROM {item} WHERE {' AND '.join(conditions) or 'true'}", alias

    def exists(self, outer, depth):
        rest, alias = self.correlated(outer, depth)
        tail = self.pick("", "", "", " LIMIT 1", " HAVING count(*) > 1",
                         f" GROUP BY {alias}.g HAVING count(*) > 1")
        return f"{self.pick('', 'NOT ')}EXISTS (SELECT {rest}{tail})"

    def quantified(self, outer, depth):
        rest, alias = self.correlated(outer, depth)
        type = self.any_type()
        operator = self.pick("IN", "IN", "NOT IN", "NOT IN", "< ANY", ">= ALL")
        value = self.pick(self.value([alias], type), self.value([alias], type),
                          self.aggregate(alias, type))
        return f"{self.value(outer, type)} {operator} (SELECT {value} {rest})"

    def row_in(self, outer, depth):
        rest, alias = self.correlated(outer, depth)
        return (f"({self.column(outer, 'int')}, {self.column(outer, 'text')})"
                f" {self.pick('IN', 'NOT IN')} (SELECT {alias}.k, {alias}.g {rest})")

    def compared_with_scalar(self, outer, depth):
        type = self.any_type()
        return f"{self.value(outer, type)} <= {self.one_of(self.SCALARS, outer, type, depth)}"

    def scalar_aggregate(self, outer, type, depth):
        rest, alias = self.correlated(outer, depth)
        value = self.aggregate(alias, type)
        value = self.pick(value, value, f"coalesce({value}, {self.column(outer, type)})")
        return f"(SELECT {value} {rest}{self.pick('', '', ' HAVING count(*) <> 1')})"

    def scalar_first(self, outer, type, depth):
        rest, alias = self.correlated(outer, depth)
        return (f"(SELECT {self.value(self.pick([alias], outer + [alias]), type)} {rest}"
                f" ORDER BY {self.order(alias)} LIMIT 1)")

    def scalar_from_array(self, outer, type, depth):
        rest, alias = self.correlated(outer, depth)
        return f"(ARRAY(SELECT {self.value([alias], type)} {rest} ORDER BY {self.order(alias)}))[2]"

    def scalar_without_table(self, outer, type, depth):
        with self.timeless():
            values = ", ".join(self.value(outer, type) for _ in range(3))
        return f"(SELECT (array_agg(v))[2] FROM unnest(ARRAY[{values}]) AS v WHERE v IS NOT NULL)"

    TESTS = [exists, exists, quantified, quantified, row_in, compared_with_scalar]
    SCALARS = [scalar_aggregate, scalar_aggregate, scalar_first, scalar_from_array,
               scalar_without_table]

    # Queries

    def item(self, depth):
        alias = self.alias()
        if depth == 0 or self.random.random() < 0.25:
            return f"{self.pick(*self.relations)} {alias}", alias
        return f"({self.query(depth)}) {alias}", alias

    def query(self, depth):
        return self.one_of(self.QUERIES, max(depth - 1, 0))

    def filter(self, depth):
        item, alias = self.item(depth)
        return (f"SELECT {self.row([alias], depth + 1)} FROM {item}"
                f" WHERE {self.condition([alias], depth + 1)}")

    def join(self, depth):
        tables, alias = self.item(depth)
        aliases = [alias]
        for _ in range(self.pick(1, 1, 2)):
            item, alias = self.item(self.pick(0, depth))
            kind = self.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL")
            self.used[kind] += 1
            condition = self.equality(aliases, [alias])
            if kind != "FULL" and len(aliases) == 1:
                condition = self.link(aliases, [alias])
            if self.random.random() < 0.2:
                condition += f" AND {self.condition([alias], 1)}"
            tables += f" {kind} JOIN {item} ON {condition}"
            aliases.append(alias)
        where = self.pick("true", "true", self.condition(aliases, depth))
        return f"SELECT {self.row(aliases)} FROM {tables} WHERE {where}"

    def join_using(self, depth):
        (left, one), (right, other) = self.item(depth), self.item(depth)
        both = self.alias()
        k, g = self.pick(("k", "g"), (f"{one}.k", f"{both}.g"),
                         (f"(to_jsonb({both}) ->> 'k')::int", f"row_to_json({both})::text"),
                         (f"({both}).k", f"{both}::text"))
        return (f"SELECT {k} AS k, {one}.x, {g} AS g, {other}.n FROM {left}"
                f" {self.pick('INNER', 'LEFT', 'RIGHT', 'FULL')} JOIN {right}"
                f" USING ({self.pick('k, g', 'g, k')}) AS {both}")

    def whole_row(self, depth):
        """That of a table, which an outer join may make null."""
        (item, alias), row = self.item(depth), self.alias()
        text = self.pick(f"{row}::text", f"to_jsonb({row})::text", f"concat({row})",
                         f"({row} IS NULL)::text", f"jsonb_build_array(ARRAY[{row}])::text")
        return (f"SELECT {alias}.k, (coalesce({row})).x, left(md5({text}), 1) AS g, {alias}.n"
                f" FROM {item} {self.pick('', 'LEFT ')}JOIN {self.pick(*TABLES)} {row}"
                f" ON {self.equality([alias], [row])}")

    def labels(self, depth):
        """Values of an enum and of reg* types, which it compares, groups by and prints."""
        texts = ["e::text", "'x' || e", "to_jsonb(ARRAY[e])::text", "moods(e, NULL)::text",
                 "concat(ROW(e, r::oid > 0))", "enum_last(e)::text",
                 "(r = 'keyed'::regclass)::text"]
        text = self.pick(*texts, self.pick(*PRINTED_NAMES))
        return self.pick(
            f"SELECT k, x, {text} AS g, n FROM labelled WHERE e IS DISTINCT FROM enum_first(e)",
            f"SELECT min(k) AS k, count(*)::int AS x, {text} AS g, sum(n) AS n FROM labelled"
            " GROUP BY e, r, t",
            "SELECT k, count(DISTINCT r)::int AS x,"
            f" jsonb_object_agg(1, {text} ORDER BY {text}) ->> '1' AS g, sum(n) AS n"
            " FROM labelled GROUP BY k")

    def aliases_of_one_value(self, depth):
        item, alias = self.item(depth)
        value = self.value([alias], "int")
        twice = f"{value} AS k, {value} AS x"
        sets = self.pick("1, 2", "1, ROLLUP (2)", "ROLLUP (2, 1)", "CUBE (1, 2)", "ROLLUP (2)",
                         "GROUPING SETS (1, 2)")
        # Without the ORDER BY, PostgreSQL takes a rollup of one value twice to be sorted by both
        # columns, and a GROUP BY above it then returns a group twice.
        return self.pick(
            *3 * [f"SELECT {twice}, {self.aggregate(alias, 'text')} AS g,"
                  f" GROUPING({value}) + count(*)::numeric AS n FROM {item} GROUP BY {sets}"
                  " ORDER BY 4"],
            f"SELECT DISTINCT {twice}, g, n FROM {item}",
            f"SELECT DISTINCT ON (2, 1) {twice}, g, n FROM {item}"
            f" ORDER BY 1, 2, {self.order(alias)}")

    def group_by(self, depth):
        item, alias = self.item(depth)
        keys = self.random.sample(list(COLUMNS), self.pick(0, 1, 1, 1, 2, 2))
        values = {name: self.value([alias], type) if name in keys else self.aggregate(alias, type)
                  for name, type in COLUMNS.items()}
        grouping = [values[name] for name in keys] + self.pick([], [], [], [f"{alias}.x"])
        having = self.pick("", "", " HAVING count(*) > 1",
                           f" HAVING {self.aggregate(alias, 'int')} < 4",
                           f" HAVING count(*) >= (SELECT min(k) FROM {self.pick(*TABLES)})")
        return (f"SELECT {', '.join(f'{value} AS {name}' for name, value in values.items())}"
                f" FROM {item} GROUP BY {', '.join(grouping) or '()'}{having}")

    def grouping_sets(self, depth):
        item, alias = self.item(depth)
        sets = self.pick("ROLLUP (k, g)", "CUBE (g, k)", "GROUPING SETS ((k), (g), (k))",
                         "k, ROLLUP (g)")
        return (f"SELECT k, {self.pick('GROUPING(k, g)', self.aggregate(alias, 'int'))} AS x, g,"
                f" {self.aggregate(alias, 'numeric')} AS n FROM {item} GROUP BY {sets}")

    def distinct(self, depth):
        item, alias = self.item(depth)
        return f"SELECT DISTINCT {self.row([alias])} FROM {item}"

    def distinct_on(self, depth):
        item, alias = self.item(depth)
        key = self.value([alias], self.any_type())
        return (f"SELECT DISTINCT ON ({key}) k, x, g, n FROM {item}"
                f" ORDER BY {key}, {self.order(alias)}")

    def set_operation(self, depth):
        operation = self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
        self.used[operation] += 1
        narrow = self.pick("k, x, g, n", "k, 1 AS x, g, 2::numeric AS n")
        return f" {operation} ".join(f"SELECT {narrow} FROM {self.item(depth)[0]}"
                                     for _ in range(2))

    def window(self, depth):
        item, alias = self.item(depth)
        one, other = (f"PARTITION BY {self.value([alias], self.any_type())}" for _ in range(2))
        number = self.pick("row_number()", "rank()", "lag(x)", "count(*)", "ntile(2)")
        return (f"SELECT k, ({number} OVER ({one} ORDER BY {self.order(alias)}))::int AS x, g,"
                f" sum(n) OVER ({self.pick(one, other)}{self.pick('', ' ORDER BY k')}) AS n"
                f" FROM {item}")

    def whole_window(self, depth):
        item, alias = self.item(depth)
        number = self.pick("row_number()", "lag(x)", "count(*)", "dense_rank()")
        return (f"SELECT k, ({number} OVER (ORDER BY {self.order(alias)}))::int AS x, g,"
                f" sum(n) OVER ({self.pick('', 'ORDER BY k')}) AS n FROM {item}")

    def top(self, depth):
        (item, alias), ranked = self.item(depth), self.alias()
        call, order = self.pick(("rank()", f"{self.value([alias], 'int')} DESC"),
                                ("rank()", f"{alias}.g"), ("dense_rank()", f"{alias}.k"),
                                ("row_number()", self.order(alias)))
        rows = f"SELECT k, x, g, n, {call} OVER (ORDER BY {order}) AS place FROM {item}"
        condition = self.pick("place <= 3", "place < 3", "place = 1", "2 >= place", "place > 2")
        first = self.pick("place", order)
        return "SELECT k, place::int AS x, g, n FROM " + self.pick(
            f"({rows}) {ranked} WHERE {condition}", f"({rows}) {ranked} WHERE {condition}",
            f"({rows} ORDER BY {first}, {self.order(alias)}, place LIMIT 2 OFFSET 1) {ranked}")

    def lateral_function(self, depth):
        item, alias = self.item(depth)
        function = self.pick(
            f"unnest(ARRAY[{alias}.k, {alias}.x]) f (v)",
            f"generate_series(2, least({alias}.x, 3)) f (v)",
            f"jsonb_to_recordset(jsonb_build_array(jsonb_build_object('v', {alias}.k)))"
            " AS f (v int)",
            f"(VALUES ({alias}.k), (2)) f (v)", f"(SELECT {alias}.k UNION SELECT {alias}.x) f (v)")
        return self.pick(
            f"SELECT k, f.v AS x, g, n FROM {item} {self.pick('', 'LEFT ')}JOIN LATERAL {function}"
            f" ON {self.pick('true', 'f.v > 1')}",
            f"SELECT k, unnest(ARRAY[k, x]) AS x, g, n FROM {item}")

    def lateral_subquery(self, depth):
        item, alias = self.item(depth)
        rest, inner = self.correlated([alias], depth)
        totals = ", ".join(f"{self.aggregate(inner, type)} AS {name}"
                           for name, type in COLUMNS.items())
        subquery = self.pick(
            f"SELECT {self.row([alias, inner])} {rest}",
            f"SELECT {inner}.* {rest} ORDER BY {self.order(inner)}"
            f" LIMIT 2 OFFSET {self.pick(0, 1)}",
            f"SELECT {totals} {rest}"
            f"{self.pick('', ' HAVING count(*) > 0', f' GROUP BY {inner}.g')}")
        name, kind = self.alias(), self.pick("", "LEFT ")
        with self.timeless(kind == "LEFT "):
            condition = self.pick("true", self.condition([name]))
        return (f"SELECT {self.row([alias, name])} FROM {item} {kind}JOIN LATERAL"
                f" ({subquery}) {name} ON {condition}")

    def cte(self, depth):
        name, body = self.alias(), self.query(depth)
        outside = self.relations
        self.relations = [name, name, self.pick(*outside)]
        query = self.one_of([Queries.join, Queries.set_operation, Queries.filter], 0)
        self.relations = outside
        return f"WITH {name} AS ({body}) {query}"

    def recursion(self, depth):
        """Ends by UNION over few values, by a count of its steps, or by CYCLE."""
        name, own = self.alias(), self.alias()
        (first, start), (item, alias) = self.item(depth), self.item(depth)
        kind = self.pick("UNION", "UNION", "counted", "CYCLE")
        self.used[f"recursion by {kind}"] += 1
        row = [self.column([own, alias], type) for type in COLUMNS.values()]
        other = self.alias()
        rest = f"FROM {self.pick(*TABLES)} {other} WHERE"
        conditions = [self.pick(
            "true", self.condition([own, alias]),
            f"{self.pick('', 'NOT ')}EXISTS (SELECT {rest} {self.link([own], [other])})",
            f"(SELECT count(*) {rest} {self.equality([own], [other])}) <> 1")]
        if kind == "counted":
            row[1] = f"{own}.x + 1"
            conditions.append(f"{own}.x < 2")
        elif kind == "CYCLE":
            row[2] = f"left({own}.g, 1)"
        join = self.pick("JOIN", "JOIN", "LEFT JOIN")
        link = self.equality([own], [alias])
        if kind == "UNION":
            link = self.link([own], [alias])
        so_far = self.pick(name, name, f"(SELECT k, x, g, n FROM {name})")
        operation = "UNION" if kind == "UNION" else self.pick("UNION ALL", "UNION ALL", "UNION")
        x, cycle = "x", ""
        if kind == "CYCLE":
            so_far, x = name, "looped::int AS x"
            row[0] = f"abs({row[0]}) % 2"
            cycle = f" CYCLE {self.pick('k', 'k, g')} SET looped USING path"
        return (f"WITH RECURSIVE {name} (k, x, g, n) AS (SELECT k, x, g, n FROM {first}"
                f" WHERE {self.condition([start])} {operation} SELECT {', '.join(row)}"
                f" FROM {so_far} {own} {join} {item} ON {link} WHERE {' AND '.join(conditions)})"
                f"{cycle} SELECT k, {x}, g, n FROM {name}")

    def limit(self, depth):
        item, alias = self.item(depth)
        return (f"SELECT k, x, g, n FROM {item} ORDER BY "
                + self.pick(f"{self.order(alias)} LIMIT 4", f"{self.order(alias)} LIMIT 3 OFFSET 2",
                            "x DESC FETCH FIRST 2 ROWS WITH TIES"))

    QUERIES = [filter, filter, filter, join, join, join, join_using, group_by, group_by, group_by,
               distinct, distinct_on, set_operation, set_operation, window, lateral_function,
               lateral_subquery, cte, limit, grouping_sets, whole_row, labels, labels,
               aliases_of_one_value, whole_window, top, top, recursion, recursion, join, join]
