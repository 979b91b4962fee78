// The API's replies, as far as the page reads them. api/openapi.json has them whole.

/**
 * @typedef {object} Offer
 * @property {boolean} demo
 * @property {string[]} envs
 * @property {string[]} languages
 * @property {number} max_code_size
 * @property {number} max_archive_size
 * @property {number} max_unpacked_size
 * @property {Record<string, string>} default_memory By language.
 */

/** @typedef {{stand: string, namespace: string, email: string, operator: boolean, tenant: "none" | "active" | "suspended" | "deleting"}} Caller */
/** @typedef {{name: string, done: boolean, message?: string}} Stage */
/** @typedef {{ready: boolean, stages: Stage[]}} Readiness */
/** @typedef {Record<string, {used: string, limit?: string}>} Usage */

/**
 * @typedef {object} Summary
 * @property {string} name
 * @property {string} language
 * @property {string} environment
 * @property {string} route
 * @property {string[]} methods
 * @property {string} access
 * @property {string} url
 * @property {number} release 0 until the first is live.
 * @property {string} state
 * @property {string | null} expires_at
 */

/**
 * @typedef {object} Details
 * @property {string} package
 * @property {string} etag
 * @property {{origins: string[], headers?: string[], credentials?: boolean} | null} cors
 * @property {string} created_at
 * @property {string} updated_at
 * @property {string} source_type
 * @property {string} archive_filename
 * @property {string} [error]
 */

/** @typedef {{entrypoint: string, timeout: number, memory: string, env: Record<string, string> | null, secrets: string[] | null}} ReleaseSettings */
/** @typedef {Summary & Details & ReleaseSettings} Description */

/**
 * @typedef {object} ReleaseRecord
 * @property {number} number
 * @property {string} created_at
 * @property {string} author
 * @property {string} digest
 * @property {string} state
 * @property {number} traffic In percent.
 * @property {boolean} current
 * @property {string} language
 * @property {string} archive_filename
 * @property {string} [error]
 * @property {string} [build_log] Not in a list.
 */

/** @typedef {ReleaseRecord & ReleaseSettings} Release */
/** @typedef {{name: string, updated_at: string, used_by: string[]}} Secret */
/** @typedef {{time: string, pod: string, text: string}} LogLine */
/** @typedef {{lines: LogLine[], build_log?: string}} Logs */
/** @typedef {{name: string, cron: string, method: string, subpath: string, next_runs: string[], etag: string}} Schedule */
/** @typedef {{ok: boolean, results: {file: string, ok: boolean, output?: string, line?: number}[]}} Linted */

/**
 * @typedef {object} Tenant
 * @property {string} namespace
 * @property {string} source
 * @property {string} profile
 * @property {string} phase
 * @property {Record<string, string>} components
 * @property {{component: string, message: string, at: string}} [last_error]
 * @property {Usage} [usage]
 */

/** @typedef {{components: string[], phases: Record<string, number>, matching: number, tenants: Tenant[], usage_error?: string}} TenantPage */

/**
 * What a screen is given. The signal says that the user has left it.
 * @typedef {{offer: Offer, caller: Caller, signal: AbortSignal}} Visit
 */

export {};
