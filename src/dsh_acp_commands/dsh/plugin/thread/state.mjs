// What a thread is set to: mode, preset, model, and what its menu offers. Each change goes out in the feed.
import { catalogueSent, modelFacts } from '../providers/catalogue.mjs'
import { attempt, emit } from '../link/link.mjs'
import { reloadProviders } from '../providers/patches.mjs'
import { providerFacts } from '../providers/facts.mjs'
import { defaultRoute } from '../providers/routes.mjs'
import { on, onLogged, service } from '../services.mjs'
import { listSkills, skippedSkills } from '../tools/skills.mjs'
import { store } from '../log/storing.mjs'
import { threadOf, threads } from './threads.mjs'

/** @typedef {import('./threads.mjs').Thread} Thread */

/** @type {import('../services.mjs').LoggedType[]} */
const CHANGES_STATE = ['plan/mode', 'permission/preset', 'command/done', 'working-directory/change']

const due = new WeakSet()
const skillSearches = new WeakMap()

/** @param {import('../services.mjs').Session} session */
export const cwdOf = (session) => service('workingDirectory')?.get(session) ?? session.header.cwd

/** @type {(session: import('../services.mjs').Session) => import('../link/link.mjs').FeedEvent | undefined} */
export function usageOf(session) {
  const size = session.requestContext()?.contextWindow
  // With no meter, or a session that has just closed, there is no figure to show.
  return size && attempt(() => ({ type: 'usage', used: service('tokenMeter').measure(session).totalTokens, size }))
}

/** @type {(thread: Thread) => import('../link/link.mjs').FeedEvent} */
function stateOf({ agent, route, model, skills, servers, folders }) {
  const { session } = agent
  const plan = service('planMode')?.get(agent)
  const schemas = servers.length > 0 ? service('tools').schemas(agent) : []
  const tools = schemas.map((tool) => tool.name)
  const toolsOf = (prefix) => tools.filter((tool) => tool.startsWith(prefix)).map((tool) => tool.slice(prefix.length))
  return {
    type: 'state',
    cwd: cwdOf(session),
    route,
    model,
    planning: plan && (plan.pending ?? plan.active),
    preset: service('permissionPresets')?.current(session),
    goal: service('goals')?.get(agent),
    title: service('sessionProjections').stateOf(session, 'title'),
    commands: service('commands').list(agent),
    skills,
    skippedSkills: { ...skippedSkills(cwdOf(session)), ...skippedSkills(folders[0]) },
    servers: servers.map(({ started, ...server }) => ({ ...server, tools: toolsOf(`mcp__${server.name}__`) })),
  }
}

/** Any number of changes in one tick make one event. */
export function sendState(/** @type {Thread} */ thread) {
  if (due.has(thread)) return
  due.add(thread)
  emit(thread.id, () => due.delete(thread) && threads.get(thread.id) === thread && stateOf(thread))
}

/** A source of skills can take any time, so nothing but the menu waits for this. */
export async function findSkills(/** @type {Thread} */ thread) {
  const search = listSkills(cwdOf(thread.agent.session), thread.agent)
  skillSearches.set(thread, search)
  const skills = await search
  if (skillSearches.get(thread) !== search) return
  thread.skills = skills
  sendState(thread)
}

async function refreshModel(/** @type {Thread} */ thread) {
  const { route } = thread
  const model = await modelFacts(route)
  if (thread.route === route) thread.model = model
  sendState(thread)
}

export function watch() {
  onLogged((session, { type }) => {
    const thread = threads.get(session.id)
    if (thread && CHANGES_STATE.includes(type)) sendState(thread)
    if (thread && type === 'working-directory/change') findSkills(thread).catch(console.error)
  })
  on('commands/change', () => threads.forEach(sendState))
  on('skills/change', () => threads.forEach((thread) => findSkills(thread).catch(console.error)))
  on('llm/adapters-updated', () => threads.forEach(refreshModel))
}

async function configure({ threadId, planning, preset, route }) {
  const thread = threadOf(threadId)
  const { agent } = thread
  if (route !== undefined) {
    await service('llm').resolveCallConfig(route)
    const model = await modelFacts(route)
    agent.session.append('model/selection', route)
    Object.assign(thread, { route, model })
  }
  if (planning !== undefined) service('planMode').set(agent, planning)
  if (preset !== undefined) {
    // As /permission does it, so that the model hears of the change.
    service('permissionPresets').apply(agent.session, preset, (policy) => service('approval').setPolicy(agent, policy))
  }
  sendState(thread)
  await store(agent)
}

/** Every provider, and the route that these flags lead to, as the user's files now have them. */
async function providers({ route: flags }) {
  await reloadProviders()
  const [all, route] = await Promise.all([providerFacts(), defaultRoute(flags), catalogueSent()])
  return { providers: all, route, model: await modelFacts(route) }
}

/** A thread that has had no answer yet follows a sign-in that came after it was opened. */
async function followSignIn({ threadId, route: flags }) {
  const thread = threadOf(threadId)
  const isSettled = thread.agent.session
    .snapshotEvents()
    .some(({ type }) => type === 'model/selection' || type === 'assistant/message')
  const { route, model } = await providers({ route: flags })
  if (!isSettled) Object.assign(thread, { route, model })
  sendState(thread)
}

function tokens({ threadId }) {
  const { tokenUsage, contextBreakdown } = service('sessionProjections').snapshot(
    threadOf(threadId).agent.session,
  ).values
  return { ...tokenUsage, ...contextBreakdown }
}

const rename = ({ threadId, title }) => service('sessionTitle').rename(threadOf(threadId).agent.session, title).title

export const methods = {
  configure,
  providers,
  followSignIn,
  tokens,
  rename,
  usage: ({ threadId }) => usageOf(threadOf(threadId).agent.session),
  refresh: ({ threadId }) => sendState(threadOf(threadId)),
}
