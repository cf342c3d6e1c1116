// Sends a thread's reply to the feed as it streams.
import { emit } from '../link/link.mjs'
import { onStream } from '../live/streams.mjs'
import { onThreadLogged } from '../live/threads.mjs'
import { textSaver } from '../log/streaming.mjs'

/** @import { Follower } from '../live/streams.mjs' */
/** @import { Thread } from '../live/threads.mjs' */

const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

const isHighSurrogate = (code) => code >= 0xd800 && code < 0xdc00

/** @type {(thread: Thread, signal: AbortSignal | undefined, seconds: number) => Follower} */
function followerOf({ id, agent, feed }, signal, seconds) {
  const [{ turn, step }, saver, named] = [feed.step, textSaver(agent.session), new Set()]
  const silence = setTimeout(() => emit(id, { type: 'model-silent', seconds }), seconds * 1000).unref()
  let half = ''
  let [hasHeardThisTick, isStopped] = [false, signal?.aborted]
  const stop = () => (isStopped = true)
  signal?.addEventListener('abort', stop)

  // Hundreds of pieces can come in one tick, so neither the timer nor the signal is touched for each.
  function endTick() {
    hasHeardThisTick = false
    silence.refresh()
  }

  function follow(chunk) {
    if (!hasHeardThisTick) process.nextTick(endTick)
    hasHeardThisTick = true
    if (isStopped) return // dsh keeps nothing that comes after Stop.
    if (chunk.type in DELTA_KINDS) {
      // An emoji can be split between two deltas, and half of one is not text.
      const joined = half + chunk.text
      half = isHighSurrogate(joined.charCodeAt(joined.length - 1)) ? joined.slice(-1) : ''
      const text = half ? joined.slice(0, -1) : joined
      if (chunk.type === 'text-delta') saver.add(text)
      if (text) emit(id, { type: 'delta', turn, step, kind: DELTA_KINDS[chunk.type], text })
    } else if (chunk.type === 'tool-call-delta' && chunk.name && !named.has(chunk.index)) {
      named.add(chunk.index)
      emit(id, { type: 'call-announced', turn, step, name: chunk.name })
    }
  }

  function end() {
    clearTimeout(silence)
    signal?.removeEventListener('abort', stop)
    saver.end()
  }
  return { follow, end }
}

/** Also says so when the model has been silent for this many seconds. */
export function watchReplies(seconds) {
  onThreadLogged(({ feed }, { type, data }) => type === 'step/start' && (feed.step = data))
  onStream(({ thread, session, request, isReply }) =>
    isReply && session.id === thread.id ? followerOf(thread, request.signal, seconds) : undefined,
  )
}
