// The model that a thread uses.
import { modelFacts } from '../providers/catalogue.mjs'
import { modules, onLogged, service } from '../services.mjs'
import { perThread, threads } from './threads.mjs'

/** @import { ModelFacts, Route } from '../link/types.js' */
/** @import { Thread } from './threads.mjs' */

const stateOf = perThread(
  () => /** @type {{ picked: Route, facts: ModelFacts, ofLastTurn?: Route, inTurn?: boolean }} */ ({}),
)

export const pickedRoute = (/** @type {Thread} */ thread) => stateOf(thread).picked
export const factsOf = (/** @type {Thread} */ thread) => stateOf(thread).facts
export const providerOfLastTurn = (/** @type {Thread} */ thread) => stateOf(thread).ofLastTurn?.provider

/**
 * The route last picked or last used, whichever the log has later.
 * @type {(events: import('../services.mjs').Logged[]) => Route | undefined}
 */
export function loggedRoute(events) {
  const last = events.findLast(({ type }) => type === 'model/selection' || type === 'request/header')
  if (last?.type !== 'request/header') return last?.data
  const { config, adapterDefaults } = modules['dsh-session'].foldRequestHeader(events)
  const { provider, model, reasoningEffort } = config
  return { provider, model, reasoningEffort: adapterDefaults?.reasoningEffort ? undefined : reasoningEffort }
}

export function installRoute(/** @type {Thread} */ thread, agentCtx, /** @type {Route} */ fallback) {
  const state = stateOf(thread)
  // dsh's log takes no undefined value.
  state.picked = JSON.parse(JSON.stringify(loggedRoute(thread.agent.session.snapshotEvents()) ?? fallback))
  modules['dsh-agent'].installModelSelection(agentCtx, {
    // One turn keeps one model: a provider cannot continue another's tool loop.
    get current() {
      return state.inTurn ? state.ofLastTurn : state.picked
    },
  })
}

export async function refreshFacts(/** @type {Thread} */ thread) {
  const route = pickedRoute(thread)
  const facts = await modelFacts(route)
  if (pickedRoute(thread) === route) stateOf(thread).facts = facts
}

export async function pickRoute(/** @type {Thread} */ thread, /** @type {Route} */ route) {
  await service('llm').resolveCallConfig(route)
  const facts = await modelFacts(route)
  thread.agent.session.append('model/selection', route)
  Object.assign(stateOf(thread), { picked: route, facts })
}

/** As a default: nothing is logged, and a model that was picked or has answered stays. */
export async function suggestRoute(/** @type {Thread} */ thread, /** @type {Route} */ route) {
  const facts = await modelFacts(route)
  const settles = ({ type }) => type === 'model/selection' || type === 'assistant/message'
  if (!thread.agent.session.snapshotEvents().some(settles)) Object.assign(stateOf(thread), { picked: route, facts })
}

export function watch() {
  onLogged(({ id }, { type }) => {
    const state = threads.has(id) && stateOf(threads.get(id))
    if (state && type === 'turn/start') Object.assign(state, { ofLastTurn: state.picked, inTurn: true })
    if (state && type === 'turn/end') state.inTurn = false
  })
}
