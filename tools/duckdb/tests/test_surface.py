"""Functions and parameters are promised for good. Add to this list, and never take from it."""

SCOPE = "from before tz where audience as_of timeout"
QUERY = f"{SCOPE} strict"

# DuckDB calls the positional parameters col0 and col1.
PROMISED = {
    "stepdex_funnel": f"col0 col1 {QUERY} window window_end ties order range exclude hold "
    "hold_steps within_session gap count by top timing list with",
    "stepdex_sessions": f"col0 {QUERY} gap split_at_midnight split_on session_key entry by top "
    "list with",
    "stepdex_retention": f"col0 {QUERY} start return period periods first_ever align on_or_after "
    "by top",
    "stepdex_paths": f"col0 {QUERY} start end depth node within_session gap collapse top",
    "stepdex_count": f"col0 {QUERY} by top sum",
    "stepdex_audience": f"col0 col1 {QUERY} by top list with",
    "stepdex_users": f"col0 col1 {QUERY} with",
    "stepdex_query": "col0 col1 strict timeout",
    "stepdex_json": "col0 col1 timeout",
    "stepdex_events": f"col0 {SCOPE} users sessions gap entry",
}

MORE_SCOPE = "last week_start raw max_memory"
ADDED = {
    "stepdex_funnel": f"{MORE_SCOPE} compare entry by_step sum control split segment at",
    "stepdex_explain": f"{QUERY} {MORE_SCOPE} col0 col1 window window_end ties order range "
    "entry exclude hold hold_steps within_session gap compare at keys "
    "ignore min_users top",
    "stepdex_sessions": f"{MORE_SCOPE} compare session_id sum",
    "stepdex_retention": f"{MORE_SCOPE} sum list with",
    "stepdex_paths": MORE_SCOPE,
    "stepdex_count": f"{MORE_SCOPE} compare measures sort",
    "stepdex_trend": f"{QUERY} {MORE_SCOPE} col0 measures period rolling cumulative by top compare",
    "stepdex_match": f"{QUERY} {MORE_SCOPE} col0 col1 window within_session gap overlap by "
    "top list with compare",
    "stepdex_audience": MORE_SCOPE,
    "stepdex_users": MORE_SCOPE,
    "stepdex_query": "max_memory",
    "stepdex_json": "max_memory",
    "stepdex_events": f"{MORE_SCOPE} strict",
}
ADDED["stepdex_sessions"] += " timing"


def test_every_function_keeps_its_parameters(sql):
    ours = "from duckdb_functions() where starts_with(function_name, 'stepdex')"
    found = sql.execute(f"select function_name, parameters {ours}").fetchall()
    assert {name: set(parameters) for name, parameters in found} == {
        name: set(f"{PROMISED.get(name, '')} {ADDED.get(name, '')}".split())
        for name in PROMISED | ADDED
    }
