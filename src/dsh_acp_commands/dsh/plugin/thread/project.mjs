// Which folder a thread belongs to, and what the model is told of it.
import { existsSync } from 'node:fs'
import { join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { refusal } from '../link/errors.mjs'
import { holds, isSame } from '../link/paths.mjs'
import { threadServedBy } from '../live/threads.mjs'
import { findThread, readLog } from '../log/history.mjs'
import { appendRecord, lastRecord } from '../log/records.mjs'
import { service } from '../services.mjs'
import { withheld } from './secrets.mjs'
import { cwdOf } from './state.mjs'

/** @import { Thread } from '../live/threads.mjs' */

const folderOf = (header, events) => lastRecord(events, 'folder')?.folder ?? header.cwd

/** A thread whose own folder has gone may be opened in another: that is how a renamed project looks. */
export async function findInFolder(threadId, cwd) {
  const header = await findThread(threadId)
  if (await isSame(header.cwd, cwd)) return header
  const folder = folderOf(header, (await readLog(threadId)).events)
  if ((await isSame(folder, cwd)) || (!existsSync(folder) && existsSync(cwd))) return header
  throw refusal('OtherFolder', folder)
}

export async function followProject(/** @type {Thread} */ thread) {
  const [{ agent }, { cwd }] = [thread, thread.project]
  const folder = folderOf(agent.session.header, agent.session.snapshotEvents())
  thread.hasMoved = !(await isSame(agent.session.header.cwd, cwd))
  if ((await isSame(folder, cwd)) || !existsSync(cwd)) return
  const moved = join(cwd, relative(folder, cwdOf(agent.session)))
  const carriesOver = holds(folder, cwdOf(agent.session)) && existsSync(moved)
  await service('workingDirectory')?.set(agent, carriesOver ? moved : cwd)
  appendRecord(agent.session, 'folder', { folder: cwd })
  thread.earlierFolders = [folder]
}

/** An editor takes a listed thread's folders from the list, and sends them back when it opens that thread. */
export function recordOtherFolders(/** @type {Thread} */ { agent, project }) {
  const last = lastRecord(agent.session.snapshotEvents(), 'other-folders')
  if (!isDeepStrictEqual(last?.folders ?? [], project.otherFolders))
    appendRecord(agent.session, 'other-folders', { folders: project.otherFolders })
}

export function watch() {
  const prompt = service('systemPrompt')
  function text({ agent }) {
    const thread = threadServedBy(agent?.session)
    return thread ? withheld(thread, `${thread.project.briefing} ${thread.surroundings?.briefing ?? ''}`) : ''
  }
  prompt.context({
    name: 'acp-commands:project',
    order: prompt.getContextOrder('SANDBOX_POLICY') + 1,
    interpolate: false,
    text,
  })
}
