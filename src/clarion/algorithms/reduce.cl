// A reduction is chunk_totals over the elements, and then over its own totals.

#define Input T
#define TERM(input) (input)
#define IDENTITY ((T)(START))
#define COMBINE OPERATION
#define sum(a, b) ((a) + (b))

#include "totals.cl"
