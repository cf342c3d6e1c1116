// Gives dsh's summary a focus, and lets it compact in a window smaller than the 65,536 tokens that it keeps free.
import { insist, internalsOf, rows } from '../services.mjs'

// What an adapter holds back, and room for a reply. Below the bare prompt, compacting gains nothing.
const LEAST_HEADROOM = 6144
const BARE_PROMPT = 8192

/** The text for each agent's compaction in progress. */
export const focuses = new WeakMap()
let engine

export function tapCompaction() {
  if (!internalsOf('compaction')) return
  engine = insist('compaction', internalsOf('compaction'), [
    'summarize',
    'config.modelPolicies',
    'config.headroomTokens',
  ])
  const { summarize } = engine
  engine.summarize = function (input, agent, signal) {
    const focus = focuses.has(agent) ? [{ role: 'user', content: [{ type: 'text', text: focuses.get(agent) }] }] : []
    return summarize.call(this, { ...input, messages: [...input.messages, ...focus] }, agent, signal)
  }
}

export const takesFocus = () => Boolean(engine)

/** The user's own figures win. */
export function fitCompaction({ provider, model }, { contextWindow, maxTokens = 0 }) {
  const budget = contextWindow - maxTokens
  if (!engine || !(budget < 2 * engine.config.headroomTokens)) return
  const { modelPolicies } = engine.config
  const isSet = modelPolicies.some((policy) => policy.provider === provider && policy.model === model)
  const row = rows().find(({ id }) => id === 'compaction-basic')
  if (isSet || row?.config().headroomTokens !== undefined) return
  const headroomTokens = Math.ceil(Math.max(budget / 4, Math.min(LEAST_HEADROOM - maxTokens, budget - BARE_PROMPT), 1))
  const policy = { provider, model, headroomTokens, maxTokens: maxTokens || headroomTokens }
  engine.config = { ...engine.config, modelPolicies: [...modelPolicies, policy] }
}
