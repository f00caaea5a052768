// The shapes that the modules share. tools/server/openapi.json defines the server's.

/** @typedef {import('preact').ComponentChildren} Child */
/** @typedef {string | null} Value */

/**
 * @typedef {object} About
 * @property {string} index
 * @property {number} generation
 * @property {number} events
 * @property {string | null} first
 * @property {string | null} last
 * @property {string} tz
 * @property {string[]} columns
 * @property {string[]} tags
 * @property {string[]} audiences
 * @property {{name: string, query: Query}[]} reports
 */

/** @typedef {{text: string, options?: Record<string, string>}} Entry One value of a field, as typed. */
/** @typedef {{kind: string, fields: Record<string, Entry[]>}} Address */
/** @typedef {Record<string, string | (string | Entry)[]>} Changes */

/** @typedef {{kind: string, [field: string]: any}} Query A query document. */

/**
 * @template Figures
 * @typedef {Figures & {key: Value[], partial?: boolean}} Group
 */

/**
 * @template Figures
 * @typedef {Figures & {from: string | null, before: string | null, groups?: Group<Figures>[]}} Ranged
 */

/**
 * @template Figures
 * @typedef {Ranged<Figures> & Remarks & {by?: string[], previous?: Ranged<Figures>}} Answer
 */

/**
 * @typedef {object} Remarks
 * @property {string} tz
 * @property {string[]} warnings
 * @property {{days: number, first: string | null, last: string}[]} [did_days]
 * @property {string} [standing_where]
 * @property {string} [expired_before]
 * @property {number} left_off
 * @property {number} [users_in_several_groups]
 * @property {number} [events_without_session]
 * @property {number} [users_beyond_depth]
 * @property {{elapsed_ms: number}} stats
 */

/** @typedef {Record<string, string | number | boolean | null>} Row */
/** @typedef {{id: string, anonymous: boolean}} Who A user, or a device that no user has claimed. */
/** @typedef {{who: Who, row: Row}} Listed */
/** @typedef {{rows: Listed[], more: boolean}} List */

/**
 * @typedef {object} Profile
 * @property {string} user
 * @property {boolean} anonymous
 * @property {Record<string, string>} tags
 * @property {string[]} devices
 * @property {Moment[]} events
 */

/** @typedef {{time: string, session: number, event: Value, properties: Record<string, string>}} Moment */

/**
 * A figure that a total and each of its groups have.
 * @template Figures
 * @typedef {object} Metric
 * @property {string} name
 * @property {(figures: Figures) => number | null | undefined} of
 * @property {(value: number | null | undefined) => string} format
 * @property {boolean} [isTotal] Whether it is 0 where there are no events.
 */

/**
 * One result in each of its forms.
 * @template T
 * @typedef {object} Source
 * @property {string} key Equal keys give equal results.
 * @property {Query} [query] The query that a command or a report would have.
 * @property {(signal: AbortSignal) => Promise<T>} load
 * @property {() => Promise<Blob>} csv
 * @property {() => string} command
 */

/**
 * What a card shows.
 * @template T
 * @typedef {object} Panel
 * @property {string} title
 * @property {Source<T>} source
 * @property {(data: T, isBrief: boolean) => Child} draw A dashboard asks for it in brief.
 * @property {Child} [action] A link beside the title.
 * @property {boolean} [isMain] Whether a dashboard shows this panel in place of its view's first.
 */

/**
 * A field of the query document, and its control in the form.
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {'expression' | 'audience' | 'measure' | 'pattern' | 'key' | 'column' | 'arm'
 *   | 'text' | 'integer' | 'number' | 'duration' | 'zone' | 'date' | 'choice' | 'flag'} type
 * @property {string} [hint] What an empty control means.
 * @property {string} [help] What the field does.
 * @property {string[][]} [legend] Forms that may be typed, each with its meaning.
 * @property {string} [item] For a list, what one item is called.
 * @property {Field[]} [options] For a list, the fields that each item may have.
 * @property {[value: string, label: string][]} [choices] The first is the default.
 * @property {boolean} [isPositional] Whether the command takes it without a flag.
 */

/**
 * As much of a JSON Schema as the form reads.
 * @typedef {{
 *   $defs?: Record<string, Schema>, $ref?: string, properties?: Record<string, Schema>,
 *   anyOf?: Schema[], type?: string | string[], enum?: string[], const?: string,
 *   title?: string, description?: string, default?: unknown,
 *   'x-order'?: number, 'x-positional'?: boolean,
 * }} Schema
 */

/**
 * A kind of query, with its form and its results.
 * @typedef {object} View
 * @property {string} kind
 * @property {string} title
 * @property {string} [tab] For a view with no tab of its own, the kind whose tab it is under.
 * @property {Changes} [initial] The fields that it opens with.
 * @property {string[]} usual The fields that are in sight. The schema's others are under "More options".
 * @property {Record<string, Partial<Field>>} [wording] What the schema does not say of its fields.
 * @property {Field[]} [settings] Controls that stand for no field of the document.
 * @property {Record<string, Changes>} [presets] Shortcuts, by their labels.
 * @property {(query: Query, address: Address) => Panel<any>[]} panels
 * @property {(query: Query, list: string) => Panel<List>} [list] The users behind a figure.
 * @property {() => Child} [welcome] What stands in place of the panels while there are none.
 */

export {};
