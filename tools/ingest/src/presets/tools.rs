//! What each tool's exports look like, and the flags that read them.
//!
//! An index stores only a preset's name, so a change here must not change the events that it gives.

use crate::Preset;

/// Flags by the names of their fields. `@` stands for a form's prefix.
type Flags = &'static [(&'static str, &'static str)];

pub(super) struct Tool {
    pub preset: Preset,
    pub name: &'static str,
    /// Columns that CSV and Parquet exports have as JSON text.
    pub json: &'static [&'static str],
    pub flags: Flags,
    /// The first that fits is taken, or else the first.
    pub forms: &'static [Form],
}

/// One way in which a tool exports events.
pub(super) struct Form {
    pub export: &'static str,
    pub prefix: &'static str,
    /// The input fits if it has all of these.
    pub columns: &'static [&'static str],
    /// It is plainly this tool's if it also has one of these, spelled the same.
    pub marks: &'static [&'static str],
    /// In place of the tool's.
    pub flags: Flags,
}

/// PostHog is before Mixpanel, whose columns its properties may happen to have.
pub(super) static TOOLS: [Tool; 6] = [POSTHOG, MIXPANEL, AMPLITUDE, SEGMENT, SNOWPLOW, GA4];

/// Whether `distinct_id` is a visitor's. Older web libraries do not say so, but leave out `$user_id`.
macro_rules! is_posthog_visitor {
    () => {
        r#""@properties.$is_identified" in ('false', 'False')
        or "@properties.$is_identified" is null and "@event" != '$identify' and (
            "@distinct_id" = column("@properties.$device_id")
            or "@properties.$lib" = 'web' and "@properties.$user_id" is null
                and "@distinct_id" ~ '^[0-9a-f]{8,}-[0-9a-f]+-'
        )"#
    };
}

const POSTHOG: Tool = Tool {
    preset: Preset::Posthog,
    name: "PostHog",
    json: &["properties", "person_properties"],
    flags: &[
        (
            "user",
            concat!(
                r#"case when "@event" = '$identify' then "@distinct_id" when "#,
                is_posthog_visitor!(),
                r#" then case when "@event" = '$create_alias' then "@properties.alias" end
                else "@distinct_id" end"#
            ),
        ),
        (
            "device",
            concat!(
                r#"case when "@event" = '$identify'
                then coalesce("@properties.$anon_distinct_id", "@properties.$device_id") when "#,
                is_posthog_visitor!(),
                r#" then "@distinct_id"
                when "@event" = '$create_alias' and "@properties.alias" != column("@distinct_id")
                then "@properties.alias" else "@properties.$device_id" end"#
            ),
        ),
        ("time", "@timestamp"),
        ("event", "@event"),
        ("event_id", "@uuid"),
        ("input_tz", "UTC"),
    ],
    forms: &[
        Form {
            export: "a batch export, or the result of a query",
            prefix: "",
            columns: &["event", "distinct_id", "timestamp"],
            marks: &["properties", "elements_chain"],
            flags: &[],
        },
        Form {
            export: "the CSV of the activity page",
            prefix: "*.",
            columns: &["*.event", "*.distinct_id", "*.timestamp"],
            marks: &["*.distinct_id"],
            flags: &[],
        },
        Form {
            export: "pages of the events API, with --explode results",
            prefix: "results.",
            columns: &["results.event", "results.distinct_id", "results.timestamp"],
            marks: &["results.distinct_id"],
            flags: &[("event_id", "results.id")],
        },
    ],
};

/// An export gives each event its person's chosen `distinct_id`, which may be any of their devices.
/// The id that the event was sent with is then in `$distinct_id_before_identity`.
const MIXPANEL: Tool = Tool {
    preset: Preset::Mixpanel,
    name: "Mixpanel",
    json: &["properties"],
    flags: &[
        (
            "user",
            r#"coalesce("@$user_id", "@$identified_id", case
                when event = '$create_alias' then "@alias"
                when not "@$distinct_id_before_identity" ~ '^[$]device:' then case
                    when "@$device_id" is null
                        or "@$distinct_id_before_identity" != column("@$device_id")
                    then "@$distinct_id_before_identity"
                    when "@distinct_id" != column("@$device_id")
                        and not "@distinct_id" ~ '(?i)^([$]device:|[0-9a-f]{8,}-[0-9a-f]+-)'
                    then "@distinct_id" end
                when not "@distinct_id" ~ '^[$]device:'
                    and ("@$device_id" is null or "@distinct_id" != column("@$device_id"))
                then "@distinct_id" end)"#,
        ),
        (
            "device",
            r#"regexp_replace(coalesce("@$anon_id", "@$device_id", case
                when event = '$create_alias'
                    or coalesce("@$distinct_id_before_identity", "@distinct_id") ~ '^[$]device:'
                then coalesce("@$distinct_id_before_identity", "@distinct_id") end),
                '^[$]device:', '')"#,
        ),
        ("time", "@time"),
        // Mixpanel takes events for one only if all four agree.
        (
            "event_id",
            r#"concat("@$insert_id", ' ', "@time", ' ', coalesce(event, event_name), ' ',
                coalesce("@$distinct_id_before_identity", "@distinct_id"))"#,
        ),
    ],
    forms: &[
        Form {
            export: "the Raw Event Export API",
            prefix: "properties.",
            columns: &["event", "properties.time"],
            marks: &["properties.distinct_id", "properties.$device_id", "properties.$insert_id"],
            flags: &[("event", "event")],
        },
        Form {
            export: "a data pipeline's table",
            prefix: "",
            columns: &["event_name", "distinct_id", "time", "device_id", "insert_id"],
            marks: &["insert_id"],
            flags: MIXPANEL_PIPELINE,
        },
        Form {
            export: "a schematized pipeline's table",
            prefix: "mp_",
            columns: &["mp_event_name", "distinct_id", "time"],
            marks: &["mp_event_name"],
            flags: MIXPANEL_PIPELINE,
        },
        Form {
            export: "a table with a column for each property, such as the CSV of the events page",
            prefix: "",
            columns: &["distinct_id", "time"],
            marks: &["$insert_id", "mp_lib", "mp_processing_time_ms", "Distinct ID"],
            flags: &[],
        },
    ],
};

const MIXPANEL_PIPELINE: Flags = &[
    (
        "user",
        r#"coalesce(@user_id, "properties.$identified_id", case when not distinct_id ~ '^[$]device:'
            and (@device_id is null or distinct_id != column(@device_id))
            then distinct_id end)"#,
    ),
    (
        "device",
        r#"coalesce(regexp_replace("properties.$anon_id", '^[$]device:', ''), @device_id,
            regexp_extract(distinct_id, '^[$]device:(.+)', 1))"#,
    ),
    ("time", "time"),
    ("event", "@event_name"),
    ("event_id", r#"concat(@insert_id, ' ', "time", ' ', @event_name, ' ', distinct_id)"#),
];

const AMPLITUDE: Tool = Tool {
    preset: Preset::Amplitude,
    name: "Amplitude",
    json: &["event_properties", "user_properties", "group_properties"],
    flags: &[
        ("user", "user_id"),
        ("device", "device_id"),
        ("time", "event_time"),
        ("event", "event_type"),
        // This is a counter on the device.
        ("sequence", "event_id"),
        // An insert id need only be unique on its device.
        ("event_id", r#"coalesce(concat("$insert_id", ' ', device_id), uuid)"#),
        ("input_tz", "UTC"),
    ],
    forms: &[Form {
        export: "the Export API, or a warehouse's table",
        prefix: "",
        columns: &["event_type", "event_time"],
        marks: &["amplitude_id", "server_upload_time", "client_upload_time", "event_properties"],
        flags: &[],
    }],
};

const SEGMENT: Tool = Tool {
    preset: Preset::Segment,
    name: "Segment or RudderStack",
    json: &["properties", "context", "traits"],
    flags: &[
        ("user", "@userId"),
        // An `alias` call has the earlier id in a field of its own.
        ("device", r#"coalesce("@previousId", "@anonymousId")"#),
        ("time", r#"coalesce("@timestamp", "@originalTimestamp", "@receivedAt")"#),
        ("event", r#"coalesce("@event", "@name", "@type")"#),
        ("event_id", "@messageId"),
        ("input_tz", "UTC"),
    ],
    forms: &[
        Form {
            export: "the calls, as they are written to S3",
            prefix: "",
            columns: &["type"],
            marks: &["anonymousId", "context.library.name"],
            flags: &[],
        },
        Form {
            export: "a batch of calls, with --explode batch",
            prefix: "batch.",
            columns: &["batch.type"],
            marks: &["batch.anonymousId", "batch.messageId"],
            flags: &[],
        },
        Form {
            export: "a warehouse's tracks, pages or screens",
            prefix: "",
            columns: &["received_at", "timestamp"],
            marks: &["context_library_name", "event_text"],
            flags: &[
                ("user", "user_id"),
                // Only the table of aliases has no names. Elsewhere `previous_id` is a property.
                (
                    "device",
                    "coalesce(case when coalesce(event_text, event, name) is null
                        then previous_id end, anonymous_id)",
                ),
                ("time", "timestamp"),
                ("event", "coalesce(event_text, event, name)"),
                ("event_id", "id"),
            ],
        },
    ],
};

const SNOWPLOW: Tool = Tool {
    preset: Preset::Snowplow,
    name: "Snowplow",
    json: &["unstruct_event"],
    flags: &[
        ("user", "user_id"),
        ("device", "coalesce(domain_userid, network_userid)"),
        ("time", "coalesce(derived_tstamp, collector_tstamp)"),
        // The `event_name` of every structured event is `event`.
        ("event", "coalesce(case when event = 'struct' then se_action end, event_name, event)"),
        ("event_id", "event_id"),
        ("input_tz", "UTC"),
    ],
    forms: &[Form {
        export: "enriched events, or a warehouse's table of events",
        prefix: "",
        columns: &["collector_tstamp"],
        marks: &["collector_tstamp"],
        flags: &[],
    }],
};

/// Its events have no ids, and two that are alike in every column may both be real.
const GA4: Tool = Tool {
    preset: Preset::Ga4,
    name: "Google Analytics 4",
    json: &["event_params", "user_properties"],
    flags: &[
        ("user", "user_id"),
        ("device", "user_pseudo_id"),
        ("time", "event_timestamp"),
        ("event", "event_name"),
        // The events of one request share a time.
        ("sequence", "batch_page_id,batch_ordering_id,batch_event_index"),
        ("input_tz", "UTC"),
    ],
    forms: &[Form {
        export: "BigQuery's tables of events",
        prefix: "",
        columns: &["event_timestamp", "event_name", "user_pseudo_id"],
        marks: &["event_params", "event_bundle_sequence_id", "stream_id", "event_date"],
        flags: &[],
    }],
};
