// Answers one query document:
//
//   query shop.idx '{"kind": "funnel", "steps": ["home", "pay"], "window": "1h"}'

#include <stdio.h>

#include "stepdex.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: query INDEX DOCUMENT\n");
        return 2;
    }
    StepdexError *error;
    StepdexIndex *index = stepdex_open(argv[1], &error);
    char *result = index ? stepdex_query(index, argv[2], NULL, &error) : NULL;

    int status = result ? 0 : 1;
    if (result) {
        puts(result);
    } else {
        fprintf(stderr, "%s: %s\n", stepdex_error_code(error), stepdex_error_message(error));
    }
    stepdex_result_free(result);
    stepdex_error_free(error);
    stepdex_index_free(index);
    return status;
}
