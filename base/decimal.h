/* strtod and strtof, whatever the locale of the program that the library runs in. */
#pragma once

double decimal_to_double(const char *text, char **end);
float decimal_to_float(const char *text, char **end);
