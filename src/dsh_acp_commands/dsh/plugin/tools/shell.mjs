// Live output of shell commands. The model reads its own copy, which nothing here consumes or shortens.
import { emit, isBackedUp } from '../link/link.mjs'
import { onLogged, service } from '../services.mjs'
import { threads } from '../thread/threads.mjs'

const WHOLE_BYTES = 256 * 1024
const SAMPLE_BYTES = 2 * 1024
const SAMPLE_MS = 1000
const ENDING_BYTES = 32 * 1024

export function watch() {
  const jobs = service('jobs')
  const watched = new Map()

  function send(job, most) {
    const { chunks, next, lossy } = jobs.readAt(job.id, job.offset, job.owner)
    // dsh itself drops output that comes faster than it polls.
    const gap = chunks.findLastIndex((chunk) => chunk.gapBefore)
    const text = chunks
      .slice(Math.max(gap, 0))
      .map((chunk) => chunk.text)
      .join('')
    const cut = lossy || gap >= 0 || text.length > most
    if (text) emit(job.owner, { type: 'shell-output', callId: job.callId, text: text.slice(-most), cut })
    job.offset = next
  }

  onLogged((session, { type, data }) => {
    if (type === 'job/registered' && data.toolCall && threads.has(session.id)) {
      const job = { id: data.jobId, owner: session.id, callId: data.toolCall.callId, offset: 0, sampled: 0 }
      watched.set(job.id, job)
    }
    // A command that outlives its call is a background job, which the model reads with another tool.
    for (const job of type === 'tool/result' || type === 'tool/ptc-dispatch' ? watched.values() : []) {
      if (job.owner === session.id && job.callId === (data.subCallId ?? data.message.toolCallId)) watched.delete(job.id)
    }
  })

  jobs?.events.subscribe({ owners: 'all' }, (event) => {
    const job = watched.get(event.id ?? event.job?.id)
    if (!job) return
    if (event.type === 'settled') {
      watched.delete(job.id)
      return send(job, Math.max(ENDING_BYTES, WHOLE_BYTES - job.offset))
    }
    // While the editor is not reading, output waits in dsh's ring, of which only the end is sent later.
    if (event.type !== 'output' || isBackedUp()) return
    if (event.total <= WHOLE_BYTES) send(job, WHOLE_BYTES)
    else if (Date.now() - job.sampled >= SAMPLE_MS) {
      job.sampled = Date.now()
      send(job, SAMPLE_BYTES)
    }
  })
}
