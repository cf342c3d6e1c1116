// Which version of each file the model has read. dsh lets it change no other, and keeps that in memory alone.
import { existsSync } from 'node:fs'
import { threadOf, threads } from '../live/threads.mjs'
import { announce, on, service } from '../services.mjs'

/** @import { AsyncMethod } from '../link/types.js' */
/** @import { Thread } from '../live/threads.mjs' */

export function markRead(/** @type {Thread} */ { agent }, /** @type {Record<string, string>} */ versions) {
  for (const [path, version] of Object.entries(versions)) {
    announce('fs/observed', { targetKey: path, displayPath: path }, { kind: 'present', version }, { agent })
  }
}

/** @type {AsyncMethod<'markRead'>} */
async function markAttached({ threadId, versions, onDisk }) {
  const fs = service('fs')
  for (const path of fs ? onDisk : []) versions[path] = (await fs.stat(await fs.resolve(path)))?.version
  markRead(threadOf(threadId), Object.fromEntries(Object.entries(versions).filter(([, version]) => version)))
}

export const methods = { markRead: markAttached }

/** Or dsh would refuse to write afresh a file that /undo has removed. */
export function markRemoved(/** @type {Thread} */ thread) {
  for (const path of [...thread.filesRead.keys()].filter((each) => !existsSync(each))) {
    announce('fs/observed', { targetKey: path, displayPath: path }, { kind: 'absent' }, { agent: thread.agent })
  }
}

export function watch() {
  on('fs/observed', ({ targetKey }, { version }, actor) => {
    const thread = threads.get(actor?.agent?.id)
    if (thread && version) thread.filesRead.set(targetKey, version)
    else if (thread) thread.filesRead.delete(targetKey)
  })
}
