// What a thread is set to: mode, preset, model, and what its menu offers. Each change goes out in the feed.
import { attempt } from '../link/errors.mjs'
import { emit } from '../link/link.mjs'
import { store } from '../log/storing.mjs'
import { on, onLogged, service } from '../services.mjs'
import { serversOf } from '../tools/mcp.mjs'
import { skillsOf, skippedSkills } from '../tools/skills.mjs'
import { factsOf, pickedRoute, pickRoute, refreshFacts, suggestRoute } from './model.mjs'
import { threadOf, threads } from './threads.mjs'

/** @import { AsyncMethod, Method, ThreadState, Usage } from '../link/types.js' */
/** @import { LoggedType, Session } from '../services.mjs' */
/** @import { Thread } from './threads.mjs' */

/** @type {LoggedType[]} */
const CHANGES_STATE = ['plan/mode', 'permission/preset', 'command/done', 'working-directory/change']

const due = new WeakSet()

export const cwdOf = (/** @type {Session} */ session) => service('workingDirectory')?.get(session) ?? session.header.cwd

/** @type {(session: Session) => Usage | undefined} */
export function usageOf(session) {
  const size = session.requestContext()?.contextWindow
  // With no meter, or a session that has just closed, there is no figure to show.
  const used = size && attempt(() => service('tokenMeter').measure(session).totalTokens)
  return used === undefined ? undefined : { type: 'usage', used, size }
}

/** @type {(thread: Thread) => ThreadState} */
function stateOf(thread) {
  const { agent, project } = thread
  const { session } = agent
  const plan = service('planMode')?.get(agent)
  return {
    type: 'state',
    cwd: cwdOf(session),
    route: pickedRoute(thread),
    model: factsOf(thread),
    planning: plan && (plan.pending ?? plan.active),
    preset: service('permissionPresets')?.current(session),
    goal: service('goals')?.get(agent),
    title: service('sessionProjections').stateOf(session, 'title'),
    commands: service('commands').list(agent),
    skills: skillsOf(thread),
    skippedSkills: { ...skippedSkills(cwdOf(session)), ...skippedSkills(project.folders[0]) },
    servers: serversOf(thread),
  }
}

/** Any number of changes in one tick make one event. */
export function sendState(/** @type {Thread} */ thread) {
  if (due.has(thread)) return
  due.add(thread)
  emit(thread.id, () => (due.delete(thread) && threads.get(thread.id) === thread ? stateOf(thread) : undefined))
}

export function watch() {
  onLogged(({ id }, { type }) => threads.has(id) && CHANGES_STATE.includes(type) && sendState(threads.get(id)))
  on('commands/change', () => threads.forEach(sendState))
  on('llm/adapters-updated', () => threads.forEach((thread) => refreshFacts(thread).then(() => sendState(thread))))
}

/** @type {AsyncMethod<'configure'>} */
async function configure({ threadId, settings: { planning, preset, route } }) {
  const thread = threadOf(threadId)
  const { agent } = thread
  if (route !== undefined) await pickRoute(thread, route)
  if (planning !== undefined) service('planMode').set(agent, planning)
  if (preset !== undefined) {
    // /permission does it this way too, so that the model hears of the change.
    service('permissionPresets').apply(agent.session, preset, (policy) => service('approval').setPolicy(agent, policy))
  }
  sendState(thread)
  await store(agent)
}

/** @type {AsyncMethod<'adoptRoute'>} */
async function adoptRoute({ threadId, route }) {
  await suggestRoute(threadOf(threadId), route)
  sendState(threadOf(threadId))
}

/** @type {Method<'tokens'>} */
function tokens({ threadId }) {
  const { values } = service('sessionProjections').snapshot(threadOf(threadId).agent.session)
  return { ...values.tokenUsage, ...values.contextBreakdown }
}

/** @type {Method<'rename'>} */
const rename = ({ threadId, title }) => service('sessionTitle').rename(threadOf(threadId).agent.session, title).title

/** @type {Method<'usage'>} */
const usage = ({ threadId }) => usageOf(threadOf(threadId).agent.session)

/** @type {Method<'refresh'>} */
const refresh = ({ threadId }) => sendState(threadOf(threadId))

export const methods = { configure, adoptRoute, tokens, rename, usage, refresh }
