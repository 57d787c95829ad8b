#include "targets/mips/options.h"

#define OPTION_STRUCT struct mips_options
#include "object/option_rows.h"

static const struct option_row rows[] = {
#include "targets/mips/options.def"
};

const struct option_table mips_option_table = {rows, COUNT_OF(rows), sizeof(struct mips_options), NULL, NULL};
