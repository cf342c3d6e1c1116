// JSON-RPC on stdio. Feed events and results leave in the order in which they happened.
import { describe } from './errors.mjs'
import { fitToSend } from './text.mjs'

/** @import { Answers, Ask, FeedEvent, Methods } from './types.js' */

// The Python side skips a longer line, and whoever waits for it would hang.
const MOST_BYTES = 2 ** 27

const writeFrame = process.stdout.write.bind(process.stdout)
let waiting = []
let written = Promise.resolve()
const openQuestions = new Map()
let lastQuestion = 0

/** stdout is shared with every plugin of the user's. */
export function takeStdout() {
  const { stdout, stderr } = process
  stdout.write = stderr.write.bind(stderr)
  stdout.on('error', () => {})
  stderr.on('error', () => {})
}

function write(message) {
  const frame = `\n${JSON.stringify({ jsonrpc: '2.0', ...message }, fitToSend)}\n`
  if (frame.length > MOST_BYTES / 3 && Buffer.byteLength(frame) >= MOST_BYTES) throw new Error('it is over 128 MiB')
  written = new Promise((resolve) => writeFrame(frame, resolve))
}

/** @type {(error: unknown) => FeedEvent} */
const undelivered = (error) => feedEvent({ type: 'undelivered', reason: describe(error) })

function made(event) {
  try {
    return typeof event === 'function' ? event() : event
  } catch (error) {
    return undelivered(error)
  }
}

/** An event that cannot be sent takes no other with it, and nobody goes on waiting for its answer. */
function send(batch) {
  try {
    write({ method: 'feed', params: batch })
  } catch (error) {
    if (batch.length > 1) return batch.forEach((each) => send([each]))
    const [[threadId, { id }]] = batch
    write({ method: 'feed', params: [[threadId, undelivered(error)]] })
    openQuestions.get(id)?.()
  }
}

function flush() {
  const batch = waiting
  waiting = []
  const events = batch.map(([threadId, event]) => [threadId, made(event)]).filter(([, event]) => event)
  if (events.length > 0) send(events)
}

/**
 * The type check looks for unknown fields in an argument, but not in what an arrow function returns.
 * @type {(event: FeedEvent) => FeedEvent}
 */
export const feedEvent = (event) => event

/**
 * Queues an event, or a function that makes one. Deltas of one tick are joined; none waits for a later tick.
 * @param {string | null} threadId Null for an event about every thread.
 * @param {FeedEvent | (() => FeedEvent | undefined)} event
 */
export function emit(threadId, event) {
  const last = waiting.at(-1)?.[0] === threadId ? waiting.at(-1)[1] : undefined
  const joins =
    typeof event === 'object' && event.type === 'delta' && last?.type === 'delta' && last.kind === event.kind
  if (joins) last.text += event.text
  else if (waiting.push([threadId, event]) === 1) process.nextTick(flush)
}

export const drained = () => written
export const isBackedUp = () => process.stdout.writableLength > 0

/**
 * Resolves with the answer, or with nothing if there is none or the signal aborts.
 * @type {<Type extends keyof Answers>(threadId: string, type: Type, fields: Ask<Type>, signal?: AbortSignal)
 *   => Promise<Answers[Type] | undefined>}
 */
export function ask(threadId, type, fields, signal) {
  if (signal?.aborted) return Promise.resolve(undefined)
  const id = ++lastQuestion
  emit(threadId, /** @type {any} */ ({ ...fields, type, id }))
  const withdraw = () => {
    emit(threadId, { type: 'ask-withdrawn', id })
    openQuestions.get(id)()
  }
  signal?.addEventListener('abort', withdraw)
  return new Promise((resolve) => openQuestions.set(id, resolve)).finally(() => {
    signal?.removeEventListener('abort', withdraw)
    openQuestions.delete(id)
  })
}

const answer = ({ id, answer }) => openQuestions.get(id)?.(answer ?? undefined)

/** Not through readline, which also ends a line at U+2028. JSON leaves that unescaped. */
export function listen(/** @type {Methods} */ methods) {
  const failure = (error) => ({ error: { code: 1, message: describe(error), data: error?.name } })

  async function serve(line) {
    const { id, method, params } = JSON.parse(line)
    if (id === undefined) return method === 'answer' && answer(params)
    let outcome
    try {
      outcome = { result: (await methods[method](params)) ?? null }
    } catch (error) {
      outcome = failure(error)
    }
    flush()
    try {
      write({ id, ...outcome })
    } catch (error) {
      write({ id, ...failure(error) })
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
