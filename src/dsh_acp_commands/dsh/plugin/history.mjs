// Stored threads: reading, exporting and deleting them.
import { createWriteStream } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { translator } from './events.mjs'
import { refusal } from './link.mjs'

const CHARACTERS_A_PAGE = 256 * 1024

export async function findThread({ ctx, threads }, id) {
  const header = threads.get(id)?.agent.session.header ?? (await ctx.get('sessionPersistence').stat(id))?.header
  if (!header || header.origin === 'subagent') throw refusal('SessionPersistenceNotFoundError', id)
  return header
}

/** Works while another process has the thread open. */
export async function readLog({ ctx }, id) {
  const live = ctx.get('sessions').get(id)
  if (live) return { events: live.snapshotEvents(), inherited: live.inheritedEventCount }
  const handle = await ctx.get('sessionPersistence').open(id, 'read')
  try {
    return { events: (await handle.read(0)).events, inherited: handle.inheritedEventCount }
  } finally {
    await handle.close()
  }
}

export function historyMethods(dsh) {
  const { ctx, load } = dsh
  const store = () => ctx.get('sessionPersistence')
  const readers = new Map()

  async function* replay(thread) {
    const translate = translator(dsh, thread.agent)
    for (const event of thread.agent.session.snapshotEvents()) {
      const slim = translate(event)
      if (slim) yield slim
      if (slim?.type !== 'subagent-started') continue
      // A subagent of another program keeps no log here.
      const { events, inherited } = await readLog(dsh, slim.child).catch(() => ({ events: [] }))
      for (const step of events.slice(inherited).map(translator(dsh, thread.agent))) {
        if (step) yield { type: 'subagent-event', child: slim.child, event: step }
      }
    }
  }

  /** The next page for this reader; an empty page is the end. */
  async function history({ threadId, reader }) {
    if (!readers.has(reader)) readers.set(reader, replay(dsh.thread(threadId)))
    const page = []
    for (let size = 0; size < CHARACTERS_A_PAGE; size += JSON.stringify(page.at(-1)).length) {
      const { value, done } = await readers.get(reader).next()
      if (done) break
      page.push(value)
    }
    if (page.length === 0) readers.delete(reader)
    return page
  }

  async function remove({ threadId }) {
    const headers = (await store().list()).map(({ header }) => header)
    const doomed = headers.filter(({ id, origin }) => id === threadId && origin !== 'subagent')
    if (doomed.length === 0) return
    // Fails while another process has the thread open.
    await (await store().open(threadId, 'write')).close()
    const offspring = (id) => headers.filter(({ parentSession }) => parentSession === id)
    // A fork still shows the steps of the subagents that it inherited.
    if (offspring(threadId).every(({ origin }) => origin === 'subagent')) {
      for (const { id } of doomed) doomed.push(...offspring(id))
    }
    for (const header of doomed) {
      await rm(dirname(store().locate(header).path), { recursive: true })
      // The cache holds the title and the first prompt.
      await ctx.get('sessionProjectionCache')?.table?.delete(header.id)
    }
  }

  async function exportLog({ threadId, path }) {
    const exporter = await load('dsh-session-log-export')
    const sources = exporter.sessionLogExportDeps(ctx)
    const { signal } = new AbortController()
    await exporter.flushLiveSessionLog(sources, threadId, signal)
    const log = await exporter.readSessionLogText(sources.sessionPersistence, threadId, signal)
    await pipeline(exporter.streamSessionLogZip(sources, log, threadId, true, 6, signal), createWriteStream(path))
  }

  async function readImage({ attachment }) {
    return Buffer.from((await ctx.get('attachments').readImage(attachment)).data).toString('base64')
  }

  return { history, remove, exportLog, readImage }
}
