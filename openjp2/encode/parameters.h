/* From opj_cparameters_t and the extra options to a plan. */
#ifndef OPENJP2_ENCODE_PARAMETERS_H
#define OPENJP2_ENCODE_PARAMETERS_H

#include "openjp2/encode/plan.h"

/* Free the plan after a failure too. */
bool plan_read(encode_plan *plan, const opj_cparameters_t *parameters, const opj_image_t *image,
               bool is_boxed, const messages *say);
/* One of the form KEY=VALUE. */
bool plan_read_option(encode_plan *plan, const char *option, const messages *say);
void plan_free(encode_plan *plan);

#endif
