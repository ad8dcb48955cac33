/*
 * unfollowed_health.h
 *		What the view "health" says about DDL that ran while the event triggers were not firing.
 */
#ifndef TABLE_STREAM_UNFOLLOWED_HEALTH_H
#define TABLE_STREAM_UNFOLLOWED_HEALTH_H

#include "stream/health.h"

extern void check_unfollowed_ddl(Checkup *checkup);

#endif
