// Gives dsh's summary a focus, and lets it compact in a window smaller than the tokens that it keeps free.
import { refusal } from '../link/errors.mjs'
import { threads } from '../live/threads.mjs'
import { insist, internalsOf, rows } from '../services.mjs'

/** @import { Method } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

let engine
let usersPolicies

export function tapCompaction() {
  if (!internalsOf('compaction')) return
  engine = insist('compaction', internalsOf('compaction'), [
    'summarize',
    'config.modelPolicies',
    'config.headroomTokens',
  ])
  usersPolicies = engine.config.modelPolicies
  const { summarize } = engine
  engine.summarize = function (input, agent, signal) {
    const text = threads.get(agent.id)?.model.compactionFocus
    const focus = text ? [{ role: 'user', content: [{ type: 'text', text }] }] : []
    return summarize.call(this, { ...input, messages: [...input.messages, ...focus] }, agent, signal)
  }
}

/** @type {<Result>(thread: Thread, text: string, compact: () => Promise<Result>) => Promise<Result>} */
export async function withFocus({ model }, text, compact) {
  if (!engine) throw refusal('Lacking', 'compaction.summarize')
  model.compactionFocus = text
  return compact().finally(() => (model.compactionFocus = undefined))
}

export function usualHeadroom() {
  const row = rows().find(({ id }) => id === 'compaction-basic')
  return row?.config().headroomTokens === undefined ? engine?.config.headroomTokens : undefined
}

/** @type {Method<'fitCompaction'>} */
export function fitCompaction({ route: { provider, model }, headroomTokens, maxTokens }) {
  const isForIt = (policy) => policy.provider === provider && policy.model === model
  if (usersPolicies.some(isForIt)) return
  const others = engine.config.modelPolicies.filter((policy) => !isForIt(policy))
  engine.config = { ...engine.config, modelPolicies: [...others, { provider, model, headroomTokens, maxTokens }] }
}
