#include "tributary.h"

__attribute__((import_module("tributary:plugin/log@1.0.0"), import_name("write"))) void write_log(
    int level, const char *message, size_t length);

int pieces_check, pieces_summarize, pieces_merge, pieces_finish;

void old_log(void) { write_log(TRIBUTARY_INFO, "by its old name", 15); }
