// The model that a thread uses.
import { modelFacts } from '../providers/catalogue.mjs'
import { modules, service } from '../services.mjs'

/** @import { Route } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Logged } from '../services.mjs' */

/**
 * The route last picked or last used, whichever the log has later.
 * @type {(events: Logged[]) => Route | undefined}
 */
export function loggedRoute(events) {
  const last = events.findLast(({ type }) => type === 'model/selection' || type === 'request/header')
  if (last?.type !== 'request/header') return last?.data
  const { config, adapterDefaults } = modules['dsh-session'].foldRequestHeader(events)
  const { provider, model, reasoningEffort } = config
  return { provider, model, reasoningEffort: adapterDefaults?.reasoningEffort ? undefined : reasoningEffort }
}

export function installRoute(/** @type {Thread} */ thread, agentCtx, /** @type {Route} */ fallback) {
  const { model, turn } = thread
  // dsh's log takes no undefined value.
  model.picked = JSON.parse(JSON.stringify(loggedRoute(thread.agent.session.snapshotEvents()) ?? fallback))
  modules['dsh-agent'].installModelSelection(agentCtx, {
    // One turn keeps one model: a provider cannot continue another's tool loop.
    get current() {
      return turn.isOpen ? model.ofLastTurn : model.picked
    },
  })
}

export async function refreshFacts(/** @type {Thread} */ { model }) {
  const route = model.picked
  const facts = await modelFacts(route)
  if (model.picked === route) model.facts = facts
}

export async function pickRoute(/** @type {Thread} */ thread, /** @type {Route} */ route) {
  await service('llm').resolveCallConfig(route)
  const facts = await modelFacts(route)
  thread.agent.session.append('model/selection', route)
  Object.assign(thread.model, { picked: route, facts })
}

/** As a default: nothing is logged, and a model that was picked or has answered stays. */
export async function suggestRoute(/** @type {Thread} */ thread, /** @type {Route} */ route) {
  const facts = await modelFacts(route)
  const settles = ({ type }) => type === 'model/selection' || type === 'assistant/message'
  if (!thread.agent.session.snapshotEvents().some(settles)) Object.assign(thread.model, { picked: route, facts })
}
