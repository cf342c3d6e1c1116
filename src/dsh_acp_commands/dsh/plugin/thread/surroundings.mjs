// What the Python side last said of a thread's sandbox, of what its model should know, and of its other skills.
import { threadOf } from '../live/threads.mjs'
import { textMessage, textOf } from '../log/messages.mjs'
import { service } from '../services.mjs'
import { withheld } from './secrets.mjs'

/** @import { AsyncMethod, OfferedSkill } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */
/** @import { Session } from '../services.mjs' */

const IMPORTS = 'acp-commands-imports'

/** For this thread's model alone. The Python side has them in the menu, and a skill of dsh's keeps its name. */
async function offer(/** @type {Thread} */ thread, /** @type {OfferedSkill[]} */ skills) {
  const { agent, project } = thread
  for (const withdraw of thread.skills.withdrawals.splice(0)) withdraw()
  if (skills.length === 0 || !service('skills')) return
  const taken = new Set((await service('skills').list({ cwd: project.cwd, scope: agent })).map(({ name }) => name))
  for (const { name, description, content, folder } of skills.filter((skill) => !taken.has(skill.name))) {
    const invocation = { modelInvocable: true, userInvocable: false }
    const skill = {
      name,
      description,
      content,
      invocation,
      source: 'project',
      resourceBase: { kind: 'directory', path: folder },
    }
    thread.skills.withdrawals.push(agent.ctx.get('skills').register(skill))
  }
}

/** As a message of their own, because dsh repeats all of its context whenever any part of that changes. */
export function unheardImports(/** @type {Thread} */ thread, /** @type {Session} */ session) {
  if (!thread.surroundings?.imports) return []
  const [text, events] = [withheld(thread, thread.surroundings.imports), session.snapshotEvents()]
  const last = [...session.surface.nodes].findLast((seq) => events[seq].data.source?.kind === IMPORTS)
  return last !== undefined && textOf(events[last].data.content) === text ? [] : [textMessage(IMPORTS, text)]
}

/** @type {AsyncMethod<'surround'>} */
async function surround({ threadId, surroundings }) {
  const thread = threadOf(threadId)
  const before = thread.surroundings
  thread.surroundings = surroundings
  if (JSON.stringify(before?.skills ?? []) !== JSON.stringify(surroundings.skills))
    await offer(thread, surroundings.skills)
}

export const methods = { surround }
