// Every function of the header, on good and bad arguments: api INDEX SEGMENT
//
// INDEX has three shards, and SEGMENT holds the same events in one file.

#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stepdex.h"

enum { SHARDS = 3, THREADS = 4 };

static const char FUNNEL[] = "{\"kind\": \"funnel\", \"steps\": [\"home\", \"item\", \"pay\"]}";
static char *expected;
static StepdexError *error;

static void refused(const void *returned, const char *code, const char *words) {
    assert(returned == NULL && error != NULL);
    if (strcmp(stepdex_error_code(error), code) || !strstr(stepdex_error_message(error), words)) {
        fprintf(stderr, "wanted %s with \"%s\", got %s: %s\n", code, words,
                stepdex_error_code(error), stepdex_error_message(error));
        abort();
    }
    stepdex_error_free(error);
}

// Compares up to the statistics, which come last.
static void is_expected(char *result) {
    assert(result != NULL);
    assert(strncmp(result, expected, strstr(expected, "\"stats\"") - expected) == 0);
    stepdex_result_free(result);
}

static void borrowed_bytes_answer_at_any_alignment(const char *path) {
    FILE *file = fopen(path, "rb");
    assert(file && fseek(file, 0, SEEK_END) == 0);
    size_t len = ftell(file);
    rewind(file);
    char *buffer = malloc(len + 1), *bytes = buffer + 1;
    assert(buffer && fread(bytes, 1, len, file) == len && fclose(file) == 0);

    refused(stepdex_open_bytes(bytes, len - 1, &error), "damaged", "segment");
    StepdexIndex *index = stepdex_open_bytes(bytes, len, &error);
    assert(index && error == NULL && stepdex_shards(index) == 1);
    char *result = stepdex_query(index, FUNNEL, NULL, &error);
    stepdex_index_free(index);
    free(buffer);
    is_expected(result);
}

static void shards_merge_only_when_each_is_there_once(const StepdexIndex *index) {
    char *parts[SHARDS];
    assert(stepdex_shards(index) == SHARDS);
    assert(stepdex_is_current(index, &error) == 1 && stepdex_is_current(NULL, NULL) == -1);
    for (size_t shard = 0; shard < SHARDS; shard++) {
        parts[shard] = stepdex_query_shard(index, FUNNEL, shard, NULL, &error);
    }
    const char *sent[] = {parts[2], parts[0], parts[1], parts[1]};
    is_expected(stepdex_merge(index, sent, SHARDS, &error));
    refused(stepdex_merge(index, sent, SHARDS - 1, &error), "input", "shard 1 has no partial");
    refused(stepdex_merge(index, sent, SHARDS + 1, &error), "input", "two partials");
    refused(stepdex_merge(index, NULL, 0, &error), "input", "shard 0 has no partial");
    refused(stepdex_query_shard(index, FUNNEL, SHARDS, NULL, &error), "query", "no shard 3");
    for (size_t shard = 0; shard < SHARDS; shard++) stepdex_result_free(parts[shard]);
}

static void an_error_has_its_field(const StepdexIndex *index) {
    char *result = stepdex_query(index, "{\"kind\": \"sessions\", \"gap\": \"soon\"}", NULL, &error);
    assert(strcmp(stepdex_error_field(error), "gap") == 0);
    refused(result, "query", "not a duration");
    result = stepdex_query(index, "{", NULL, &error);
    assert(stepdex_error_field(error) == NULL && stepdex_error_field(NULL) == NULL);
    refused(result, "query", "not JSON");
}

static void a_control_stops_queries(const StepdexIndex *index) {
    const uint64_t never[] = {0, UINT64_MAX};
    for (size_t at = 0; at < 2; at++) {
        StepdexControl *control = stepdex_control_new(never[at]);
        is_expected(stepdex_query(index, FUNNEL, control, &error));
        stepdex_control_cancel(control);
        refused(stepdex_query(index, FUNNEL, control, &error), "cancelled", "cancelled");
        stepdex_control_free(control);
    }
    StepdexControl *control = stepdex_control_new(1);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    refused(stepdex_query(index, FUNNEL, control, &error), "deadline", "deadline");
    stepdex_control_free(control);
}

static void a_control_bounds_memory(const StepdexIndex *index) {
    const char list[] = "{\"kind\": \"sessions\", \"list\": true}";
    StepdexControl *control = stepdex_control_new_with_memory(0, 1024);
    refused(stepdex_query(index, list, control, &error), "memory", "1 KiB");
    refused(stepdex_query_shard(index, list, 0, control, &error), "memory", "1 KiB");
    stepdex_control_free(control);

    const uint64_t enough[] = {0, 1 << 30, UINT64_MAX};
    for (size_t at = 0; at < 3; at++) {
        control = stepdex_control_new_with_memory(0, enough[at]);
        char *result = stepdex_query(index, list, control, &error);
        assert(result && strstr(result, "\"rows\":[{"));
        stepdex_result_free(result);
        stepdex_control_free(control);
    }
}

static void *ask(void *index) { return stepdex_query(index, FUNNEL, NULL, NULL); }

static void threads_share_an_index(StepdexIndex *index) {
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++) assert(!pthread_create(&threads[at], NULL, ask, index));
    for (int at = 0; at < THREADS; at++) {
        void *result;
        assert(!pthread_join(threads[at], &result));
        is_expected(result);
    }
}

static void bad_arguments_are_errors(const StepdexIndex *index) {
    refused(stepdex_open(NULL, &error), "query", "`path` is NULL");
    refused(stepdex_open("no-such-\xff.idx", &error), "io", "no-such-");
    refused(stepdex_open_bytes(NULL, 8, &error), "query", "`bytes` is NULL");
    refused(stepdex_open_bytes(NULL, 0, &error), "damaged", "segment");
    refused(stepdex_query(NULL, FUNNEL, NULL, &error), "query", "`index` is NULL");
    refused(stepdex_query(index, NULL, NULL, &error), "query", "`document` is NULL");
    refused(stepdex_query(index, "\xff", NULL, &error), "query", "not UTF-8");
    refused(stepdex_query(index, "{", NULL, &error), "query", "not JSON");
    refused(stepdex_merge(index, NULL, 1, &error), "query", "`partials` is NULL");
    refused(stepdex_merge(index, (const char *[]){NULL}, 1, &error), "query", "`partial` is NULL");
    assert(stepdex_query(index, "{", NULL, NULL) == NULL);

    assert(!stepdex_error_code(NULL) && !stepdex_error_message(NULL) && !stepdex_shards(NULL));
    stepdex_control_cancel(NULL);
    stepdex_control_free(NULL);
    stepdex_error_free(NULL);
    stepdex_index_free(NULL);
    stepdex_result_free(NULL);
}

int main(int argc, char **argv) {
    assert(argc == 3 && strchr(stepdex_version(), '.'));
    StepdexIndex *index = stepdex_open(argv[1], NULL);
    expected = stepdex_query(index, FUNNEL, NULL, NULL);
    assert(expected && strstr(expected, "\"label\":\"pay\"") && !strstr(expected, "\"count\":0"));

    borrowed_bytes_answer_at_any_alignment(argv[2]);
    shards_merge_only_when_each_is_there_once(index);
    an_error_has_its_field(index);
    a_control_stops_queries(index);
    a_control_bounds_memory(index);
    threads_share_an_index(index);
    bad_arguments_are_errors(index);

    stepdex_result_free(expected);
    stepdex_index_free(index);
    return 0;
}
