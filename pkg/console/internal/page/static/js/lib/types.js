// The API's replies, as far as the page reads them. api/openapi.json has them whole.

/** @typedef {{demo: boolean, envs: string[], languages: string[], max_code_size: number, max_archive_size: number}} Offer */
/** @typedef {{stand: string, namespace: string, email: string, operator: boolean}} Caller */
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
 * @property {string} state
 * @property {string | null} expires_at
 */

/**
 * @typedef {object} Details
 * @property {string} package
 * @property {string} entrypoint
 * @property {number} timeout
 * @property {string} created_at
 * @property {string} updated_at
 * @property {string} code
 * @property {string} source_type
 * @property {string} archive_filename
 * @property {string} [error]
 */

/** @typedef {Summary & Details} Description */
/** @typedef {{status: number, latency_ms: number, response_raw: string, content_type?: string, truncated?: boolean, error?: string}} Outcome */
/** @typedef {{time: string, pod: string, text: string}} LogLine */
/** @typedef {{lines: LogLine[], build_log?: string}} Logs */
/** @typedef {{name: string, cron: string, method: string, subpath: string, next_runs: string[]}} Schedule */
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
