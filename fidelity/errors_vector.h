/* The errors of one row, built for each instruction set. */
#ifndef FIDELITY_ERRORS_VECTOR_H
#define FIDELITY_ERRORS_VECTOR_H

#include "base/cpu.h"
#include "fidelity/errors.h"

typedef void row_adder(const error_task *task, uint32_t y, difference_totals *totals);

/* For samples of one or two bytes. */
VECTOR_DECLARE(row_adder, add_up_row);

#endif
