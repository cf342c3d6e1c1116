// Hands each request that a thread's agents make, and the pieces of its answer, to those who follow them.
//
// They share one of dsh's listeners, and it is no generator, because a reply can have tens of thousands of pieces.
import { modules, on, service } from '../services.mjs'
import { threadServedBy } from './threads.mjs'

/** @import { Session } from '../services.mjs' */
/** @import { Thread } from './threads.mjs' */

/** @typedef {{ thread: Thread, session: Session, request: any, isReply: boolean }} Stream A summary is no reply. */
/**
 * @typedef {{ follow(chunk: any): boolean | void, mend?(chunk: any): Promise<any>, end(): void }} Follower
 * Its `follow` returns true when it has had enough.
 */

// Only these can be mended, and they come once for each block.
const CLOSING = new Set(['block-end', 'finish'])

/** @type {((stream: Stream) => Follower | undefined)[]} */
const listeners = []

async function* endOfStream() {
  yield { type: 'finish', reason: { kind: 'stop' } }
}

function followed(/** @type {Stream} */ stream, chunks) {
  let source = chunks[Symbol.asyncIterator]()
  /** @type {Follower[] | undefined} */
  let followers
  let isCut = false
  const end = () => followers?.splice(0).forEach((each) => each.end())

  async function mended(chunk) {
    for (const { mend } of followers) chunk = (await mend?.(chunk)) ?? chunk
    return { done: false, value: chunk }
  }

  /** Ends the request, and the stream with it. Whoever has had enough then mends the last chunk. */
  function cut() {
    if (isCut) return
    isCut = true
    source.return?.().catch(() => {})
    source = endOfStream()
  }
  function pass(result) {
    if (result.done) end()
    else for (const each of followers) if (each.follow(result.value)) cut()
    return CLOSING.has(result.value?.type) ? mended(result.value) : result
  }

  function fail(error) {
    end()
    throw error
  }

  const iterator = {
    next() {
      followers ??= listeners.flatMap((listener) => listener(stream) ?? [])
      return source.next().then(pass, fail)
    },
    async return() {
      end()
      return (await source.return?.()) ?? { done: true, value: undefined }
    },
    [Symbol.asyncIterator]: () => iterator,
  }
  return iterator
}

function tellAll(request, next) {
  const session = request.sessionId && service('sessions').get(request.sessionId)
  const thread = session && threadServedBy(session)
  const isReply = modules['dsh-llm'].isAgentLoopRequest(request)
  return thread ? followed({ thread, session, request, isReply }, next()) : next()
}

/** @type {(listener: (typeof listeners)[number]) => void} */
export function onStream(listener) {
  // First, so as to see the pieces as the agent gets them, whatever other plugins make of them.
  if (listeners.length === 0) on('llm/stream', tellAll, { prepend: true })
  listeners.push(listener)
}
