// Live output of shell commands. The model reads its own copy, which nothing here consumes or shortens.

const WHOLE_BYTES = 256 * 1024
const SAMPLE_BYTES = 2 * 1024
const SAMPLE_MS = 1000
const ENDING_BYTES = 32 * 1024

export function watchShellOutput({ ctx, link, threads }) {
  const jobs = ctx.get('jobs')
  const watched = new Map()

  function send(job, most) {
    const from = Math.max(job.offset, job.total - most)
    const { chunks, next, lossy } = jobs.readAt(job.id, from, job.owner)
    const text = chunks.map((chunk) => chunk.text).join('').slice(-most)
    const cut = lossy || from > job.offset
    if (text) link.emit(job.owner, { type: 'shell-output', callId: job.callId, text, cut })
    job.offset = next
  }

  ctx.on('session/event', (session, { type, data }) => {
    if (type === 'job/registered' && data.toolCall && threads.has(session.id)) {
      const job = { id: data.jobId, owner: session.id, callId: data.toolCall.callId, offset: 0, total: 0, sampled: 0 }
      watched.set(job.id, job)
    }
    // A command that outlives its call is a background job, which the model reads with another tool.
    for (const job of type === 'tool/result' ? watched.values() : []) {
      if (job.owner === session.id && job.callId === data.message.toolCallId) watched.delete(job.id)
    }
  })

  jobs?.events.subscribe({ owners: 'all' }, (event) => {
    const job = watched.get(event.id ?? event.job?.id)
    if (!job) return
    if (event.type === 'settled') {
      watched.delete(job.id)
      return send(job, ENDING_BYTES)
    }
    if (event.type !== 'output') return
    job.total = event.total
    if (job.total <= WHOLE_BYTES) send(job, WHOLE_BYTES)
    else if (Date.now() - job.sampled >= SAMPLE_MS) {
      job.sampled = Date.now()
      send(job, SAMPLE_BYTES)
    }
  })
}
