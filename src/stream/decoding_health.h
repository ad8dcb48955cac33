/*
 * decoding_health.h
 *		What the view "health" reports about logical capture.
 */
#ifndef TABLE_STREAM_DECODING_HEALTH_H
#define TABLE_STREAM_DECODING_HEALTH_H

#include "stream/health.h"

extern void decoding_health_init(void);
extern void check_decoding(Checkup *checkup);

#endif
