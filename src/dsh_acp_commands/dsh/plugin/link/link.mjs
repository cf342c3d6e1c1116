// JSON-RPC on stdio. Feed events and results leave in the order in which they happened.

/** The types of dsh/events.py. */
export const FEED = /** @type {const} */ ([
  'approval',
  'ask-withdrawn',
  'attached-files',
  'call-announced',
  'call-ended',
  'call-starting',
  'catalogue',
  'command-done',
  'command-started',
  'compaction-ended',
  'compaction-started',
  'compaction-summary',
  'delta',
  'feedback',
  'file-changing',
  'file-wanted',
  'goal-changed',
  'goal-round',
  'job-ended',
  'model-silent',
  'moved',
  'nested-call',
  'questions',
  'redone',
  'reply',
  'retry',
  'shell-output',
  'state',
  'step-blocked',
  'subagent-ended',
  'subagent-event',
  'subagent-started',
  'title',
  'todos',
  'tool-result',
  'tool-started',
  'turn-ended',
  'turn-started',
  'undone',
  'usage',
  'user-message',
])
/** @typedef {{ type: (typeof FEED)[number], [field: string]: any }} FeedEvent */

/** An error whose `kind` the Python side tells apart. */
export const refusal = (kind, message) => Object.assign(new Error(message), { name: kind })

// The longest text that an event carries. The Python side skips a line past 128 MiB, and whoever waits for it would hang.
const MOST_CHARACTERS = 2_000_000

export function cutShort(value) {
  if (typeof value === 'string' && value.length > MOST_CHARACTERS) {
    return `${value.slice(0, MOST_CHARACTERS / 2)}\n[… cut …]\n${value.slice(-MOST_CHARACTERS / 2)}`
  }
  if (Array.isArray(value)) return value.map(cutShort)
  return value && typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, cutShort(part)]))
    : value
}

export const describe = (error) =>
  [error?.message ?? String(error), ...(error?.cause ? [describe(error.cause)] : [])].join(': ')

export function attempt(action) {
  try {
    return action()
  } catch {
    return undefined
  }
}

const secrets = new Set()

/** A server can quote a key in its refusal, and a stored key is known on this side alone. */
export function keepSecret(text) {
  const token = typeof text === 'string' ? text.split(' ').at(-1) : ''
  if (token.length >= 6) secrets.add(token)
}

function wellFormed(field, value) {
  if (typeof value !== 'string') return value
  const hidden = field === 'message' || field === 'error' ? [...secrets] : []
  return hidden.reduce((text, secret) => text.replaceAll(secret, '[removed]'), value.toWellFormed())
}

const writeFrame = process.stdout.write.bind(process.stdout)
let waiting = []
let written = Promise.resolve()

/** stdout is shared with every plugin of the user's. */
export function takeStdout() {
  const { stdout, stderr } = process
  stdout.write = stderr.write.bind(stderr)
  stdout.on('error', () => {})
  stderr.on('error', () => {})
}

function write(message) {
  const frame = `\n${JSON.stringify({ jsonrpc: '2.0', ...message }, wellFormed)}\n`
  if (frame.length > MOST_CHARACTERS * 20 && Buffer.byteLength(frame) >= 2 ** 27)
    throw new Error('a message is over 128 MiB')
  written = new Promise((resolve) => writeFrame(frame, resolve))
}

function flush() {
  const batch = waiting
  waiting = []
  const events = batch.map(([id, event]) => [id, typeof event === 'function' ? attempt(event) : event])
  if (events.length > 0) attempt(() => write({ method: 'feed', params: events.filter(([, event]) => event) }))
}

/**
 * Queue an event, or a function that makes one. Deltas of one tick are joined; none waits for a later tick.
 * @param {string | null} threadId Null for an event about every thread.
 * @param {FeedEvent | (() => FeedEvent | undefined)} event
 */
export function emit(threadId, event) {
  const [lastId, last] = waiting.at(-1) ?? []
  const joins =
    typeof event === 'object' && event.type === 'delta' && last?.type === 'delta' && last.kind === event.kind
  if (joins && lastId === threadId) last.text += event.text
  else if (waiting.push([threadId, event]) === 1) process.nextTick(flush)
}

export const drained = () => written
export const isBackedUp = () => process.stdout.writableLength > 0

const open = new Map()
let lastId = 0

/**
 * Resolves with what `answer` brings, or with nothing if there is none or the signal aborts.
 * @type {(threadId: string, event: FeedEvent, signal?: AbortSignal) => Promise<any>}
 */
export function ask(threadId, event, signal) {
  if (signal?.aborted) return Promise.resolve()
  const id = ++lastId
  emit(threadId, { ...event, id })
  const withdraw = () => {
    emit(threadId, { type: 'ask-withdrawn', id })
    open.get(id)()
  }
  signal?.addEventListener('abort', withdraw)
  return new Promise((resolve) => open.set(id, resolve)).finally(() => {
    signal?.removeEventListener('abort', withdraw)
    open.delete(id)
  })
}

export const answer = ({ id, answer }) => open.get(id)?.(answer ?? undefined)

// Not readline: it also ends a line at U+2028, which JSON leaves unescaped.
export function listen(methods) {
  async function serve(line) {
    const { id, method, params } = JSON.parse(line)
    if (id === undefined) return
    let outcome
    try {
      outcome = { result: (await methods[method](params)) ?? null }
    } catch (error) {
      outcome = { error: { code: 1, message: describe(error), data: error?.name } }
    }
    flush()
    try {
      write({ id, ...outcome })
    } catch (error) {
      write({ id, error: { code: 1, message: describe(error), data: error?.name } })
    }
  }

  let partial = ''
  process.stdin.setEncoding('utf8').on('data', (chunk) => {
    const lines = String(chunk).split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop()
    for (const line of lines) serve(line).catch(console.error)
  })
}
