"""Functions and parameters are promised for good. Add to this list, and never take from it."""

SCOPE = "from before last tz week_start where audience as_of raw timeout max_memory"
QUERY = f"{SCOPE} strict"

# DuckDB calls the positional parameters col0 and col1.
PROMISED = {
    "stepdex_funnel": f"col0 col1 {QUERY} window window_end ties order range exclude hold "
    "hold_steps within_session gap count by top timing list with compare entry by_step sum "
    "control split segment at",
    "stepdex_explain": f"col0 col1 {QUERY} window window_end ties order range entry exclude hold "
    "hold_steps within_session gap compare at keys ignore min_users top",
    "stepdex_sessions": f"col0 {QUERY} gap split_at_midnight split_on session_key entry by top "
    "list with compare session_id sum",
    "stepdex_retention": f"col0 {QUERY} start return period periods first_ever align on_or_after "
    "by top sum list with",
    "stepdex_paths": f"col0 {QUERY} start end depth node within_session gap collapse top",
    "stepdex_count": f"col0 {QUERY} by top sum compare measures sort",
    "stepdex_trend": f"col0 {QUERY} measures period rolling cumulative by top compare",
    "stepdex_match": (
        f"col0 col1 {QUERY} window within_session gap overlap by top list with compare"
    ),
    "stepdex_audience": f"col0 col1 {QUERY} by top list with",
    "stepdex_users": f"col0 col1 {QUERY} with",
    "stepdex_query": "col0 col1 strict timeout max_memory",
    "stepdex_json": "col0 col1 timeout max_memory",
    "stepdex_events": f"col0 {SCOPE} users sessions gap entry strict",
}


def test_every_function_keeps_its_parameters(sql):
    ours = "from duckdb_functions() where starts_with(function_name, 'stepdex')"
    found = sql.execute(f"select function_name, parameters {ours}").fetchall()
    assert {name: set(parameters) for name, parameters in found} == {
        name: set(parameters.split()) for name, parameters in PROMISED.items()
    }
