# The C library, shared and static, under a leak checker.
needs cc valgrind
work=$TARGET/c
rm -rf "$work"
mkdir -p "$work"
"$STEPDEX" build examples/shop.csv -o "$work/three.idx" --shards 3 >/dev/null
"$STEPDEX" build examples/shop.csv -o "$work/one.idx" --shards 1 >/dev/null

compile() { cc -std=c11 -D_POSIX_C_SOURCE=200809L -g -Wall -Wextra -Werror -Itools/c/include "$@"; }
compile tools/c/examples/query.c -o "$work/query" -L"$BUILT" -Wl,-rpath,"$BUILT" -lstepdex_c
compile tools/c/tests/api.c -o "$work/api" "$BUILT/libstepdex_c.a" -lpthread -ldl -lm

# The query threads live until exit, so what they hold is "possibly lost".
checked() {
    valgrind --quiet --error-exitcode=9 --leak-check=full --read-inline-info=no \
        --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect "$@"
}
checked "$work/api" "$work/three.idx" "$work"/one.idx/*.seg
checked "$work/query" "$work/three.idx" '{"kind": "count"}' >"$work/count.json"
grep -q "\"events\":$(($(wc -l <examples/shop.csv) - 1))," "$work/count.json"
