/*
 * views.h
 *		The view "pipe_offsets", and the rows of pipes in "health".
 */
#ifndef TABLE_STREAM_PIPE_VIEWS_H
#define TABLE_STREAM_PIPE_VIEWS_H

#include "jobs/job.h"

extern void check_pipe(Checkup *checkup, const Job *pipe);

#endif
