// A thread of an older dsh is read as it is, and rewritten only when the user goes on with it.
import { existsSync } from 'node:fs'
import { readdir, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { checked, service } from '../services.mjs'
import { readLog } from './history.mjs'

const LOG = /^session(\.v\d+)?\.jsonl(\.zstd)?$/

const pathOf = (header) => service('sessionPersistence').locate(header).path

async function olderLogs(header) {
  const folder = dirname(pathOf(header))
  const names = existsSync(pathOf(header)) ? [] : await readdir(folder).catch(() => [])
  return names.filter((name) => LOG.test(name)).map((name) => join(folder, name))
}

export const isOld = async (header) => (await olderLogs(header)).length > 0

/** dsh's single executable lacks the worker with which it would do this itself. The old file stays beside the new. */
export async function migrate(header) {
  const store = service('sessionPersistence')
  try {
    return await (await store.open(header.id, 'write')).close()
  } catch (error) {
    if (error.name === 'SessionAlreadyOwnedError') throw error
  }
  const [old, { events, inherited }] = [await olderLogs(header), await readLog(header.id)]
  for (const path of old) await rename(path, `${path}.old`) // dsh creates no thread that it can find.
  try {
    const handle = checked('logHandle', await store.create(header, { inheritedEventCount: inherited }))
    await handle
      .append(events)
      .then(() => handle.flush())
      .finally(() => handle.close())
  } catch (error) {
    if (old.length > 0) await rm(pathOf(header), { force: true })
    throw error
  } finally {
    for (const path of old) await rename(`${path}.old`, path)
  }
}
