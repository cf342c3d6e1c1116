// Follows the live agents, and their subagents, into the feed.
import { translator } from './events.mjs'
import { drained, emit } from './link.mjs'
import { on, onLogged } from './services.mjs'
import { usageOf } from './state.mjs'
import { threads } from './threads.mjs'

const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

export function watchAgents() {
  onLogged((session, event) => {
    const thread = threads.get(session.id)
    if (!thread) return relayChild(session, event)
    if (event.type === 'turn/start') Object.assign(thread, { turnRoute: thread.route, lastTurnSeq: event.seq })
    if (event.type === 'turn/end') Object.assign(thread, { turnRoute: undefined, awaitsUser: false })
    if (event.type === 'subagent/catalog') thread.children.add(event.data.childId)
    const slim = thread.translate(event)
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    if (slim) emit(session.id, slim)
    if (event.type === 'assistant/message' || event.type === 'compaction/end') emit(session.id, () => usageOf(session))
  })

  const childTranslators = new WeakMap()
  function relayChild(session, event) {
    const parent = session.header.origin === 'subagent' && threads.get(session.header.parentSession)
    if (!parent) return
    parent.children.add(session.id)
    if (!childTranslators.has(session)) childTranslators.set(session, translator(parent.agent))
    const slim = childTranslators.get(session)(event)
    if (slim) emit(parent.id, { type: 'subagent-event', child: session.id, event: slim })
  }

  on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const { id, children } of threads.values()) {
      if (children.has(child)) emit(id, { type: 'subagent-ended', child, reason, blocks })
    }
  })

  on('agent/assistant-stream', ({ agent, frame }) => {
    const thread = threads.get(agent.id)
    if (!thread) return
    if (frame.type === 'start') thread.stream = { turn: frame.turn, step: frame.step, half: '', named: new Set() }
    if (frame.type !== 'chunk') return
    const { chunk } = frame
    const { stream } = thread
    const { turn, step } = stream
    if (chunk.type in DELTA_KINDS) {
      // An emoji can be split between two deltas, and half of one is not text.
      const joined = stream.half + chunk.text
      stream.half = /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : ''
      const text = stream.half ? joined.slice(0, -1) : joined
      if (text) emit(thread.id, { type: 'delta', turn, step, kind: DELTA_KINDS[chunk.type], text })
    } else if (chunk.type === 'tool-call-delta' && chunk.name && !stream.named.has(chunk.index)) {
      stream.named.add(chunk.index)
      emit(thread.id, { type: 'call-announced', turn, step, name: chunk.name })
    }
  })

  on('agent/pre-step', async ({ agent, messages }, next) => {
    // An editor that has stopped reading holds the agent here, so output cannot pile up.
    await drained()
    const thread = threads.get(agent.id)
    if (thread && messages.some(({ source }) => source.kind === 'user')) thread.awaitsUser = false
    // Stopping a subagent wakes its parent, which must not reach the model again.
    return thread?.stopping > 0 || thread?.awaitsUser ? { kind: 'reject' } : next()
  })
}
