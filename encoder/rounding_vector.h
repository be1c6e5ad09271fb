/* The rounding of some rows of a task, built for each instruction set. */
#ifndef ENCODER_ROUNDING_VECTOR_H
#define ENCODER_ROUNDING_VECTOR_H

#include "base/cpu.h"
#include "encoder/rounding.h"

typedef void row_rounder(const rounding_task *task, uint32_t y0, uint32_t y1);

VECTOR_DECLARE(row_rounder, round_rows);

#endif
