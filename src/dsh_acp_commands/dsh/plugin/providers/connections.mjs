// Requests to a model's server, and why one could not be made.
import { subscribe } from 'node:diagnostics_channel'
import { attempt, describe } from '../link/errors.mjs'

/** @import { AsyncMethod } from '../link/types.js' */

const MOST_BYTES = 16 * 2 ** 20
const RECENT_MS = 5000

const failures = new Map()

/** dsh reports each of these as "Connection error". */
export function watch() {
  subscribe('undici:client:connectError', (/** @type {any} */ { connectParams, error }) =>
    failures.set(connectParams.hostname, { cause: describe(error), timeMs: Date.now() }),
  )
}

export function whyUnreachable(address, timeMs) {
  const failure = failures.get(attempt(() => new URL(address).hostname.replace(/^\[|\]$/g, '')))
  return failure && Math.abs(timeMs - failure.timeMs) < RECENT_MS ? failure.cause : undefined
}

/**
 * It goes through dsh's own proxy settings. A redirect is not followed, because the key would go along.
 * @type {AsyncMethod<'askServer'>}
 */
async function askServer({ url, secret, body, seconds }) {
  const headers = {
    ...(secret && { authorization: `Bearer ${secret}` }),
    ...(body && { 'content-type': 'application/json' }),
  }
  const signal = AbortSignal.timeout(seconds * 1000)
  const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual', signal })
  const chunks = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    if ((size += chunk.length) > MOST_BYTES) throw new Error('its answer is over 16 MiB')
    chunks.push(chunk)
  }
  return { status: response.status, body: Buffer.concat(chunks).toString() }
}

export const methods = { askServer }
