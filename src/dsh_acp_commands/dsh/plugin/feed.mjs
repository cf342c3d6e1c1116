// Follows the live agents, and their subagents, into the feed.
import { translator } from './events.mjs'

const CHANGES_STATE = new Set(['plan/mode', 'permission/preset', 'command/done', 'working-directory/change'])
const CHANGES_USAGE = new Set(['assistant/message', 'compaction/end'])
const CHANGES_EVERY_THREAD = [
  'commands/change',
  'skills/change',
  'llm/adapters-updated',
  'permission-presets/catalog-changed',
  'credentials/reference-updated',
]
const DELTA_KINDS = { 'text-delta': 'text', 'reasoning-delta': 'reasoning' }

export function usageOf(ctx, session) {
  const size = session.requestContext()?.contextWindow
  try {
    if (size) return { type: 'usage', used: ctx.get('tokenMeter').measure(session).totalTokens, size }
  } catch {
    // No meter, or a session that has just closed: there is no figure to show.
  }
}

export function watchAgents(dsh) {
  const { ctx, link, threads } = dsh

  ctx.on('session/event', (session, event) => {
    const thread = threads.get(session.id)
    if (!thread) return relayChild(session, event)
    if (event.type === 'turn/start') thread.turnRoute = thread.route
    if (event.type === 'turn/end') Object.assign(thread, { turnRoute: undefined, awaitsUser: false })
    if (event.type === 'subagent/catalog') thread.children.add(event.data.childId)
    const slim = thread.translate?.(event)
    // The editor already shows what the user has just sent.
    if (slim?.type === 'user-message' || slim?.type === 'attached-files') slim.blocks = []
    if (slim) link.emit(session.id, slim)
    if (CHANGES_STATE.has(event.type)) link.emit(session.id, { type: 'changed' })
    if (CHANGES_USAGE.has(event.type)) link.emit(session.id, () => usageOf(ctx, session))
  })

  const childTranslators = new WeakMap()
  function relayChild(session, event) {
    const parent = session.header.origin === 'subagent' && threads.get(session.header.parentSession)
    if (!parent) return
    parent.children.add(session.id)
    if (!childTranslators.has(session)) childTranslators.set(session, translator(dsh, parent.agent))
    const slim = childTranslators.get(session)(event)
    if (slim) link.emit(parent.id, { type: 'subagent-event', child: session.id, event: slim })
  }

  ctx.on('subagent/end', ({ id: child, stopReason: reason, lastAssistantMessage: blocks }) => {
    for (const { id, children } of threads.values()) {
      if (children.has(child)) link.emit(id, { type: 'subagent-ended', child, reason, blocks })
    }
  })

  ctx.on('agent/assistant-stream', ({ agent, frame }) => {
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
      if (text) link.emit(thread.id, { type: 'delta', turn, step, kind: DELTA_KINDS[chunk.type], text })
    } else if (chunk.type === 'tool-call-delta' && chunk.name && !stream.named.has(chunk.index)) {
      stream.named.add(chunk.index)
      link.emit(thread.id, { type: 'call-announced', turn, step, name: chunk.name })
    }
  })

  ctx.on('agent/pre-step', async ({ agent, messages }, next) => {
    // An editor that has stopped reading holds the agent here, so output cannot pile up.
    await link.drained()
    const thread = threads.get(agent.id)
    if (thread && messages.some(({ source }) => source.kind === 'user')) thread.awaitsUser = false
    // Stopping a subagent wakes its parent, which must not reach the model again.
    return thread?.stopping > 0 || thread?.awaitsUser ? { kind: 'reject' } : next()
  })

  for (const name of CHANGES_EVERY_THREAD) {
    ctx.on(name, () => threads.forEach(({ id }) => link.emit(id, { type: 'changed' })))
  }
}
