/*
 * upkeep.h
 *		The rows of loaded files in "health".
 */
#ifndef TABLE_STREAM_LOAD_UPKEEP_H
#define TABLE_STREAM_LOAD_UPKEEP_H

#include "stream/health.h"

extern void check_files(Checkup *checkup);

#endif
