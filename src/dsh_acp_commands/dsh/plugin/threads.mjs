// The threads that this process holds.

/**
 * @typedef {object} Thread
 * @property {string} id
 * @property {import('./services.mjs').Agent} agent
 * @property {() => Promise<void>} dispose
 * @property {ReturnType<typeof import('./events.mjs').translator>} translate
 * @property {any} route The picked model.
 * @property {any} model What dsh knows of it.
 * @property {any} [turnRoute] The model of the running turn.
 * @property {any[]} skills
 * @property {any[]} servers
 * @property {Set<string>} children
 * @property {Map<number, { controller: AbortController, done: Promise<any> }>} admissions
 * @property {number} stopping How many calls are stopping it.
 * @property {boolean} [awaitsUser] A question was dismissed, so the turn may not go on.
 * @property {any} [stream] The model call in progress.
 */

/** @type {Map<string, Thread>} */
export const threads = new Map()

export function threadOf(id) {
  if (!threads.has(id)) throw new Error(`thread ${id} is not open`)
  return threads.get(id)
}
