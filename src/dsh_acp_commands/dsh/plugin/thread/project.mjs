// Which folder a thread belongs to, and what the model is told of it.
import { existsSync } from 'node:fs'
import { join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { refusal } from '../link/errors.mjs'
import { findThread, readLog } from '../log/history.mjs'
import { appendRecord, recordIn } from '../log/records.mjs'
import { service } from '../services.mjs'
import { holds, isSame } from './paths.mjs'
import { cwdOf } from './state.mjs'
import { surroundingsOf } from './surroundings.mjs'
import { threadServedBy } from './threads.mjs'

const movedThreads = new WeakSet()

/** Whether the project's main folder is no longer the one that the thread was made in. */
export const hasMoved = (thread) => movedThreads.has(thread)

const folderOf = (header, events) =>
  events.map((event) => recordIn(event, 'folder')).findLast(Boolean)?.folder ?? header.cwd

/** A thread whose own folder has gone may be opened in another: that is how a renamed project looks. */
export async function findInFolder(threadId, cwd) {
  const header = await findThread(threadId)
  if (await isSame(header.cwd, cwd)) return header
  const folder = folderOf(header, (await readLog(threadId)).events)
  if ((await isSame(folder, cwd)) || (!existsSync(folder) && existsSync(cwd))) return header
  throw refusal('OtherFolder', folder)
}

export async function followProject(/** @type {import('./threads.mjs').Thread} */ thread) {
  const [{ agent }, { cwd }] = [thread, thread.project]
  const folder = folderOf(agent.session.header, agent.session.snapshotEvents())
  if (!(await isSame(agent.session.header.cwd, cwd))) movedThreads.add(thread)
  if ((await isSame(folder, cwd)) || !existsSync(cwd)) return
  const moved = join(cwd, relative(folder, cwdOf(agent.session)))
  const carriesOver = holds(folder, cwdOf(agent.session)) && existsSync(moved)
  await service('workingDirectory')?.set(agent, carriesOver ? moved : cwd)
  appendRecord(agent.session, 'folder', { folder: cwd })
}

/** An editor takes a listed thread's folders from the list, and sends them back when it opens that thread. */
export function recordOtherFolders(/** @type {import('./threads.mjs').Thread} */ { agent, project }) {
  const last = agent.session.snapshotEvents().findLast((event) => recordIn(event, 'other-folders'))
  if (!isDeepStrictEqual(last?.data.folders ?? [], project.otherFolders))
    appendRecord(agent.session, 'other-folders', { folders: project.otherFolders })
}

export function watch() {
  const prompt = service('systemPrompt')
  function text({ agent }) {
    const thread = threadServedBy(agent?.session)
    return thread ? `${thread.project.briefing} ${surroundingsOf(thread)?.briefing ?? ''}` : ''
  }
  prompt.context({
    name: 'acp-commands:project',
    order: prompt.getContextOrder('SANDBOX_POLICY') + 1,
    interpolate: false,
    text,
  })
}
