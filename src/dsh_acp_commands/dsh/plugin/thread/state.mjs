// What a thread is set to: mode, preset, model, and what its menu offers. Each change goes out in the feed.
import { attempt } from '../link/errors.mjs'
import { emit } from '../link/link.mjs'
import { onThreadLogged, threadOf, threads } from '../live/threads.mjs'
import { store } from '../log/storing.mjs'
import { on, service } from '../services.mjs'
import { pickRoute, refreshFacts, suggestRoute } from './model.mjs'
import { listSkills, skippedSkills } from './skills.mjs'

/** @import { AsyncMethod, McpStatus, Method, ThreadState, Usage } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Agent, LoggedType, Session } from '../services.mjs' */

/** @type {LoggedType[]} */
const CHANGES_STATE = ['plan/mode', 'permission/preset', 'command/done', 'working-directory/change']

export const cwdOf = (/** @type {Session} */ session) => service('workingDirectory')?.get(session) ?? session.header.cwd

export const levelOf = (/** @type {Session} */ session) => service('sandboxPolicy')?.resolve({ session }).mode

export function isPlanning(/** @type {Agent} */ agent) {
  const plan = service('planMode')?.get(agent)
  return plan && (plan.pending ?? plan.active)
}

/** @type {(session: Session) => Usage | undefined} */
export function usageOf(session) {
  const size = session.requestContext()?.contextWindow
  // With no meter, or a session that has just closed, there is no figure to show.
  const used = size && attempt(() => service('tokenMeter').measure(session).totalTokens)
  const dollars = threads.get(session.id)?.spending.dollars || undefined
  return used === undefined ? undefined : { type: 'usage', used, size, dollars }
}

/** @type {(thread: Thread) => McpStatus[]} */
function serversOf({ agent, servers }) {
  const schemas = servers.length > 0 ? service('tools').schemas(agent) : []
  const toolsOf = (prefix) => schemas.flatMap(({ name }) => (name.startsWith(prefix) ? name.slice(prefix.length) : []))
  return servers.map(({ started, ...status }) => ({ ...status, tools: toolsOf(`mcp__${status.name}__`) }))
}

/** @type {(thread: Thread) => ThreadState} */
function stateOf(thread) {
  const { agent, project } = thread
  const { session } = agent
  return {
    type: 'state',
    cwd: cwdOf(session),
    earlierFolders: thread.earlierFolders,
    route: thread.model.picked,
    model: thread.model.facts,
    planning: isPlanning(agent),
    level: levelOf(session),
    preset: service('permissionPresets')?.current(session),
    goal: service('goals')?.get(agent),
    isReportDue: thread.goal.isReportDue,
    origin: thread.origin,
    title: service('sessionProjections').stateOf(session, 'title'),
    commands: service('commands').list(agent),
    skills: thread.skills.found,
    skippedSkills: { ...skippedSkills(cwdOf(session)), ...skippedSkills(project.folders[0]) },
    servers: serversOf(thread),
  }
}

/** Any number of changes in one tick make one event. */
export function sendState(/** @type {Thread} */ thread) {
  if (thread.feed.isStateDue) return
  thread.feed.isStateDue = true
  emit(thread.id, () => {
    thread.feed.isStateDue = false
    return threads.get(thread.id) === thread ? stateOf(thread) : undefined
  })
}

/** A source of skills can take any time, so nothing but the menu waits for this. */
export async function findSkills(/** @type {Thread} */ thread) {
  const search = (thread.skills.latestSearch = listSkills(cwdOf(thread.agent.session), thread.agent))
  const found = await search
  if (thread.skills.latestSearch !== search) return
  thread.skills.found = found
  sendState(thread)
}

export function watch() {
  const findAgain = (thread) => void findSkills(thread).catch(console.error)
  onThreadLogged((thread, { type }) => {
    if (CHANGES_STATE.includes(type)) sendState(thread)
    if (type === 'working-directory/change') findAgain(thread)
  })
  on('skills/change', () => threads.forEach(findAgain))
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

/** @type {AsyncMethod<'usage'>} */
async function usage({ threadId }) {
  const { agent, spending } = threadOf(threadId)
  await spending.recalled
  return usageOf(agent.session)
}

/** @type {Method<'refresh'>} */
const refresh = ({ threadId }) => sendState(threadOf(threadId))

export const methods = { configure, adoptRoute, tokens, rename, usage, refresh }
