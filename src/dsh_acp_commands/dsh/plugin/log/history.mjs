// Stored threads: reading, exporting and deleting them.
import { createWriteStream } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { refusal } from '../link/errors.mjs'
import { threads } from '../live/threads.mjs'
import { checked, load, service } from '../services.mjs'
import { translator } from './events.mjs'

/** @import { AsyncMethod, FeedEvent } from '../link/types.js' */
/** @import { Logged } from '../services.mjs' */

const CHARACTERS_A_PAGE = 256 * 1024

export async function findThread(id) {
  const header = threads.get(id)?.agent.session.header ?? (await service('sessionPersistence').stat(id))?.header
  if (!header || header.origin === 'subagent') throw refusal('SessionPersistenceNotFoundError', id)
  return header
}

/**
 * Works while another process has the thread open.
 * @returns {Promise<{ events: Logged[], inherited: number }>}
 */
export async function readLog(id) {
  const live = service('sessions').get(id)
  if (live) return { events: live.snapshotEvents(), inherited: live.inheritedEventCount }
  const handle = checked('logHandle', await service('sessionPersistence').open(id, 'read'))
  try {
    return { events: (await handle.read(0)).events, inherited: handle.inheritedEventCount }
  } finally {
    await handle.close()
  }
}

const store = () => service('sessionPersistence')
const readers = new Map()

/**
 * `seen` has the number of events to leave out, for the thread and for any of its subagents.
 * @returns {AsyncGenerator<FeedEvent>}
 */
async function* replay(id, seen, agent, isSubagent = false) {
  const translate = translator(agent)
  // A subagent of another program keeps no log here.
  const { events, inherited } = await readLog(id).catch((error) =>
    isSubagent ? { events: [], inherited: 0 } : Promise.reject(error),
  )
  for (const event of isSubagent ? events.slice(inherited) : events) {
    const slim = translate(event)
    const isNew = event.seq >= (seen[id] ?? 0)
    if (slim && isNew) yield slim
    if (slim?.type !== 'subagent-started' || !(isNew || slim.child in seen)) continue
    for await (const step of replay(slim.child, seen, agent, true))
      yield { type: 'subagent-event', child: slim.child, event: step }
  }
}

/** @type {AsyncMethod<'history'>} */
async function history({ threadId, reader, seen }) {
  if (!readers.has(reader)) readers.set(reader, replay(threadId, seen, threads.get(threadId)?.agent))
  const page = []
  for (let size = 0; size < CHARACTERS_A_PAGE; size += JSON.stringify(page.at(-1)).length) {
    const { value, done } = await readers.get(reader).next()
    if (done) break
    page.push(value)
  }
  if (page.length === 0) readers.delete(reader)
  return page
}

/** @type {AsyncMethod<'remove'>} */
async function remove({ threadId }) {
  const headers = (await store().list()).map(({ header }) => header)
  const doomed = headers.filter(({ id, origin }) => id === threadId && origin !== 'subagent')
  if (doomed.length === 0) return
  // The lock is taken before the log is read, so any other error is that of a damaged log which nobody holds.
  const handle = await store()
    .open(threadId, 'write')
    .catch((error) => error.name === 'SessionAlreadyOwnedError' && Promise.reject(error))
  if (handle) await handle.close()
  const offspring = (id) => headers.filter(({ parentSession }) => parentSession === id)
  // A fork still shows the steps of the subagents that it inherited.
  if (offspring(threadId).every(({ origin }) => origin === 'subagent')) {
    for (const { id } of doomed) doomed.push(...offspring(id))
  }
  for (const header of doomed) {
    await rm(dirname(store().locate(header).path), { recursive: true })
    // The cache holds the title and the first prompt.
    await service('sessionProjectionCache')?.table?.delete(header.id)
  }
}

/** @type {AsyncMethod<'exportLog'>} */
async function exportLog({ threadId, path }) {
  const exporter = await load('dsh-session-log-export')
  const sources = exporter.sessionLogExportDeps({ get: service })
  const { signal } = new AbortController()
  await exporter.flushLiveSessionLog(sources, threadId, signal)
  const log = await exporter.readSessionLogText(sources.sessionPersistence, threadId, signal)
  await pipeline(exporter.streamSessionLogZip(sources, log, threadId, true, 6, signal), createWriteStream(path))
}

/** @type {AsyncMethod<'readImage'>} */
async function readImage({ attachment }) {
  return Buffer.from((await service('attachments').readImage(attachment)).data).toString('base64')
}

export const methods = { history, remove, exportLog, readImage }
