const KIB = 1024;
const MIB = 1024 * KIB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

/** Every size, count and timeout, each with its reason. */
export const limits = {
  /** This leaves room for the largest prompt when JSON escapes swell it. */
  bodyBytes: 16 * MIB,
  /** No route takes deeper JSON, or more values, and either would cost far more memory than its bytes. */
  bodyDepth: 32,
  bodyValues: 100_000,
  /** A host sends its whole history, with images and tool schemas. This is four times what Anthropic takes at once. */
  conversationBytes: 128 * MIB,
  conversationDepth: 128,
  conversationValues: 2_000_000,
  /** A host's call goes on for this long without a connection, and its client tries for as long to get one. */
  hostReconnectMs: 30 * SECOND,
  hostReconnectPauseMs: 250,
  /** A call that the server has not acknowledged is sent again this often, under the same idempotency key. */
  hostResends: 3,
  /** A client that has stopped its call waits this long for the reply so far. */
  hostStopMs: 10 * SECOND,
  /** How many of the wrong values of one input an error names. More would bury the first. */
  namedInputErrors: 5,
  /** How long the answer to a creating request is kept for a repeat. It outlasts any client's retries. */
  idempotencyKeyMs: 24 * 60 * MINUTE,
  /** A request with an idempotency key that shows no sign of life for this long died with its server. */
  keyedRequestLifeMs: 20 * SECOND,
  /** How often a repeat looks for the answer of the first request, which another server may be running. */
  keyedRequestPollMs: 50,
  /** This is about a million tokens, and no model reads a longer prompt. */
  promptChars: 4_000_000,
  /** Names, titles and keys are labels, and appear in lists. */
  labelChars: 200,
  /** The name of a saved account or provider, and its key or URL. A cloud's access token has some 2,000 characters. */
  providerNameChars: 40,
  apiKeyChars: 8192,
  /** The models of one provider, and how long it has to list them. OpenRouter has several hundred. */
  listedModels: 5000,
  modelListMs: 5 * SECOND,
  /** The size of a list, its pages, and a name in it, which for llama.cpp is a path. OpenRouter's list is near 1 MiB. */
  modelListBytes: 32 * MIB,
  modelListPages: 50,
  modelNameChars: 1000,
  /** Ollama takes a request for each model that it describes. */
  describedModels: 500,
  /** How often a server on this machine is asked for its models, how often any other, and how soon after a failure. */
  localModelListMs: MINUTE,
  remoteModelListMs: 360 * MINUTE,
  modelListRetryMs: 5 * MINUTE,
  /** How many of a provider's models are shown before a search. */
  shownModels: 20,
  /** How long a compatible server has to show that it is Ollama, LM Studio or llama.cpp. */
  identifyServerMs: 2 * SECOND,
  /** The window of a local model until its server tells of another. It is Ollama's smallest default. */
  assumedLoadedTokens: 4096,
  /** A request that leaves less room for the reply is not sent to a server that cuts what does not fit. */
  leastReplyTokens: 256,
  /** How long the test of an account or a provider waits. A local server first loads its model. */
  connectionTestMs: MINUTE,
  /** A title made from a first prompt fits one line of a sidebar. */
  derivedTitleChars: 60,
  /** Instructions are sent with every request, and passed to a process at its start. */
  instructionsChars: 100_000,
  /** A queue this deep is a script gone wrong. */
  queuedTurnsPerChat: 1000,
  /** How long a queue waits for a message that is being edited. An open editor renews it; a closed tab cannot. */
  editHoldMs: 90 * SECOND,
  editRenewalMs: 20 * SECOND,
  /** With more than 20 images in a request, Anthropic lowers the size that each may have. */
  filesPerPrompt: 20,
  /** This allows a phone's photo, before it is scaled down, or a long PDF that still fits a request as base64. */
  attachmentBytes: 20 * MIB,
  /** An attached text file is sent whole: about 300,000 tokens. */
  attachedTextBytes: MIB,
  /** The longer side that an attached image is scaled down to. Every API takes it, however many a chat holds. */
  imagePixels: 2000,
  pageItems: 200,
  defaultPageItems: 50,
  /** A longer wait is cut to this; the caller asks again. */
  longPollSeconds: 600,
  /** A completion that takes longer is of no use, so outside a repository it offers what it has found by then. */
  pathSearchMs: SECOND,
  /** The longest that browsers keep a cookie. */
  signInSeconds: 400 * 24 * 3600,
  /** All that is read of a caller who has shown no credential yet. */
  signInBytes: 16 * KIB,
  /** Different wrong secrets from one address, after which it waits for the rest of the window. */
  signInAttempts: 20,
  signInWindowMs: 5 * MINUTE,
  /** The addresses whose attempts are remembered. */
  signInAddresses: 10_000,
  /** This leaves time to find the phone and scan a code, or to sign in with a provider. */
  pairingMs: 10 * MINUTE,
  /** This many browsers may be signed in. One more signs out the one that was used least recently. */
  devices: 200,
  /** A shorter secret could be guessed, or be an ordinary word. */
  safeTokenChars: 20,
  /** A shorter key is a stand-in such as "ollama", and redacting it would garble ordinary text. Errors redact it anyway. */
  redactedKeyChars: 16,
  /** This much of a key is redacted where text was cut. Less may be the prefix that all of a vendor's keys share. */
  redactedPartChars: 20,
  /** How far before a key its label is looked for. */
  keyLabelChars: 200,
  /** Of the files that a call with `[key]` in it names, this many are searched for keys, up to this size. */
  keyCheckedFiles: 200,
  keyCheckedBytes: 4_000_000,
  /** This many event streams may be open. A tab holds two. */
  streams: 2000,
  /** How long SIGTERM lets running turns finish. With the shutdown after it, this fits the usual 30 seconds. */
  drainMs: 20 * SECOND,
  drainCheckMs: 50,
  /** The faults that `verify` names for one check, and the database pages that a backup copies at once. */
  reportedFaults: 20,
  backupPages: 500,

  /** An agent process takes about 137 MB, and the commands that it runs take more. */
  processes: 32,
  memoryPerProcessBytes: 300 * MIB,
  idleProcessMs: 30 * MINUTE,
  /** How long a process that was started ahead waits for its prompt. A client asks again while its user types on. */
  prewarmedIdleMs: 2 * MINUTE,
  /** A chat that stays open this long has its agent started ahead. Paging through chats starts none. */
  openedChatMs: SECOND,
  /** At most this many processes wait in chats that were only opened. */
  tentativeSessions: 2,
  /** The agent of a scheduled prompt starts this long before the prompt is due. */
  prewarmLeadMs: 5 * SECOND,
  /** A prompt that takes longer to come down a pipe leaves time to start its agent ahead. */
  slowPipeMs: 50,
  /** Ctrl-C may be reported this much later than the end of the pipe that it has cut. */
  lateSignalMs: 25,
  /** A model that has said nothing by now is tried once more. */
  firstEventMs: 90 * SECOND,
  /** How long the work of turns may keep the thread before waiting requests get it. */
  busySliceMs: 10,
  /** A stop that takes longer closes the process. */
  stopGraceMs: SECOND,
  /** This much output is held back until it names the prompt that it answers. */
  heldEvents: 64,
  heldBytes: 256 * KIB,
  /** The binary mirrors a record within 100 ms, unless the machine is very busy. */
  mirrorLagMs: SECOND,
  /** Codex's thread is read this often during a turn, and more often while a line is awaited, for at most so long. */
  threadReadMs: 50,
  threadRetryMs: 2,
  threadLagMs: 10 * SECOND,
  /** A crash loses at most this much of the text being streamed. */
  draftSaveMs: 250,

  /** The pause before a chat goes on after a failed write, as on a full disk. */
  storeRetryMs: 2 * SECOND,
  /** A server's connections to PostgreSQL for reads, and as many for writes. PostgreSQL allows 100 in all by default. */
  databaseConnections: 6,
  /** The wait for a connection and for an answer, after which PostgreSQL counts as unreachable. */
  databaseConnectMs: 5 * SECOND,
  databaseAnswerMs: 30 * SECOND,
  /** PostgreSQL ends a transaction that is silent this long, so that a frozen server lets go of its locks. */
  idleTransactionMs: 5 * SECOND,
  /** Each statement takes memory in every connection. The store has about 300. */
  preparedStatements: 1000,
  /** A silent server keeps its chats this long. With a round and an agent's start, another has them within 20 seconds. */
  leaseMs: 15 * SECOND,
  /** How often in one lease's time a server renews, and looks for whatever a lost signal would have told it. */
  roundsPerLease: 10,
  /**
   * These are shares of that time: the wait for one renewal, and the part after which a server that cannot renew ends
   * its agents.
   */
  renewalShare: 0.3,
  trustedLeaseShare: 0.8,
  /** A turn waits this long for a stopped server, if no other can see its folder. */
  upgradeMs: 2 * MINUTE,
  goneNodeListedMs: 24 * HOUR,
  /** The start of a reply is saved this soon, for the clients of other servers. One that is whole by then needs no draft. */
  firstDraftSaveMs: 10,
  /** The queued turns that a server weighs at one time, so that a long queue does not make each look slow. */
  claimedAtOnce: 32,
  /** This many signals may wait for a stalled connection. More are dropped, which the next round makes up for. */
  unsentSignals: 10_000,
  /** How long a start waits for a data folder that another command has, or has only glanced at. */
  lockRetryMs: 200,
  /** An editor's message may hold two of the largest attachments, in base64. */
  editorMessageBytes: 64 * MIB,
  /** How long an editor waits for a server to start, which may first have to upgrade a large database. */
  serverStartMs: 120_000,
  /** How long an editor's prompt waits for a server that has gone away. A restart takes a few seconds. */
  serverReturnMs: 15_000,
  /** How often an editor looks for that server. */
  serverPollMs: 500,
  /** How long a query waits while another program has locked the SQLite database. */
  sqliteBusyMs: 5000,
  /** Asking a runtime for its commands starts a process, so the answer is kept this long. */
  commandListMs: MINUTE,
  /** Asking Claude's binary who is signed in starts a process too. A new login ends an answer before this time. */
  signInAnswerMs: 10 * MINUTE,
  /** The binary answers that in under a second, unless a keychain or a helper keeps it waiting. */
  signInCheckMs: 15_000,
  /** Claude's binary deletes older transcripts. Its folder leads to the user's own files, so this is for ever. */
  keptTranscriptDays: 36_500,

  /** A failed request is sent again as Claude Code does it: the pause doubles, and gains up to a quarter by chance. */
  maxRetries: 10,
  firstRetryPauseMs: 500,
  longestRetryPauseMs: 32 * SECOND,
  retryJitter: 0.25,
  /** A wait that is worth the cache: a limit per minute, plus jitter. A longer one blocks the account. */
  shortWaitMs: 75 * SECOND,
  /** The relay keeps this much of a refusal's body, which may say when a limit ends. */
  refusalBytes: 16_384,
  /** An account's block when the API names no wait. It doubles for each block in a row. */
  firstBlockMs: MINUTE,
  longestBlockMs: 48 * HOUR,
  /** A wait that the API names is believed up to this, which covers a plan's monthly limit in two steps. */
  longestNamedWaitMs: 16 * 24 * HOUR,

  /** Anthropic looks this many blocks back for a cache entry. */
  cacheLookbackBlocks: 20,
  /** A forecast should err neither way, so it takes this size for text that no model has counted yet. */
  usualBytesPerToken: 4,
  largestImageTokens: 1600,
  /** A comparison takes this many models, whose columns still fit side by side. */
  comparedModels: 4,
  /** One forecast covers this many models, which is more than the picker shows of ten providers. */
  forecastModels: 250,
  /** The web app asks again once a draft has grown by this much, and at an expiry not more often than this. */
  forecastStepBytes: 4000,
  forecastPauseMs: 10 * SECOND,
  /** The size that a summary is expected to have, and the requests within which it must pay to be offered. */
  summaryTokens: 4000,
  compactionRequests: 10,
  /** This much of that reach is left for the reminders that Claude's binary adds to a prompt. */
  cacheReminderBlocks: 8,
  /** This many refused cache marks are remembered. Each is needed only until its retry starts. */
  refusedCacheMarks: 1000,
  /** A search for the model's last reply first reads this much of a transcript's end, which usually holds it. */
  transcriptEndBytes: 65_536,
  /** How often a background command that no agent watches is checked for its end. */
  commandCheckMs: 2 * SECOND,
  /** A refresh is sent this long before the cache expires, which leaves time to start a process. */
  refreshLeadMs: 30 * SECOND,
  /** Unless the user asks for more, the refreshes of one pause cost at most this share of the miss that they avoid. */
  refreshShareOfMiss: 0.5,
  /** A refresh's question and answer are taken to have this many tokens, until one has cost more. */
  refreshInputTokens: 400,
  refreshOutputTokens: 20,
  /** A refresh is given up after this long, and a pause gets no more of them once so many have failed. */
  refreshTimeoutMs: MINUTE,
  failedRefreshes: 2,
  /** Until a cache expires, a reason to refresh it is looked for this often, and a failed refresh waits as long. */
  refreshLookMs: 10 * SECOND,
  /** While a cache is watched, the clock is read this often, since a timer stands still while the machine sleeps. */
  refreshClockMs: SECOND,
  /** So many processes at most are started for refreshes at one time. They take no chat's place in the pool. */
  refreshProcesses: 2,
  /** A request that reads this share of a cache has hit it. Providers cache in steps, so it need not read all. */
  cacheHitShare: 0.8,
  /** The lifetime of a chat's first request is chosen as for a context of this size. */
  firstContextTokens: 20_000,
  /** Codex's last requests are held in memory for refreshes, up to this size in all. */
  heldRequestBytes: 32 * MIB,
  /** A user can ask to keep a cache warm for this long. */
  keepWarmMinutes: 24 * 60,
  /** Unless the user asks for more, a pause gets at most this many refreshes, even if they are free. */
  refreshesPerPause: 50,
  /** The refresh policy learns from this many of the user's last pauses. */
  rememberedPauses: 200,
  /** This is low on purpose: an estimate that errs should call a history too long, not too short. */
  bytesPerToken: 3,
  /** This is high on purpose, for the opposite case: a history that is too long by this measure surely is. */
  mostCharsPerToken: 5,
  leastTokensPerMessage: 4,

  /**
   * The most of a branch that a turn reads, or more for a model whose window could hold more. It is about ten windows of
   * 200,000 tokens. A summary covers only this much, since all of a huge import would take thousands of paid requests.
   */
  contextChars: 8_000_000,
  contextMessages: 50_000,
  /** A runtime's own records of one context: twice the largest request, since Claude records each image twice. */
  contextRecordChars: 64 * MIB,
  /** The newest records of subagents that a rebuild writes, so that the agent can go on talking to them. */
  contextSubagentChars: 16 * MIB,
  /** A turn does not read a larger message or record. No window holds it, and reading it would hold up the server. */
  entryBytes: 16 * MIB,
  /** How far back the messages that a runtime's own summary preserves are looked for. They are usually a few. */
  preservedMessages: 5000,
  /** How far back a model's last request is looked for, to explain a cache miss. */
  lastRequestEntries: 2000,
  /** One query of a walk through a branch takes this many steps, in a few milliseconds. */
  outlineRows: 1024,
  /** A larger transcript is mostly what summaries have replaced, so it is written again from the log, and not checked. */
  heldTranscriptBytes: 16 * MIB,
  /** A transcript up to this size is hashed in one piece while the binary starts. */
  hashedAtOnceBytes: 4 * MIB,

  /** Our own tool loop ends after this many steps in a row whose calls and results the turn has had twice before. */
  repeatedSteps: 10,
  /** Silence within a reply. Models think unseen for minutes, and Node's fetch gives up at five. */
  streamStallMs: 4 * MINUTE,
  /** This much is kept free in the window for the reply, but never more than this share of a small window. */
  replyTokens: 16_000,
  replyShareOfWindow: 0.25,
  /** The estimate for an image or a PDF, whose bytes say little about its tokens. */
  fileTokens: 2000,
  /** Each summary is a paid request, so one step may ask for only so many. */
  summariesPerStep: 6,
  /** An error page can be long, and its start says enough. */
  failureDetailChars: 1000,
  /** This is about 10,000 tokens. A tool's result is sent again with every later request. */
  toolOutputChars: 30_000,
  /** One minified line must not use up a whole result. */
  toolLineChars: 2000,
  /** A file tool holds this much of a file in memory. */
  toolFileBytes: 16 * MIB,
  /** An image or PDF that a tool reads joins the history, so it must suit the strictest API: 5 MB as base64. */
  toolMediaBytes: 3.5 * MIB,
  toolImagePixels: 8000,
  /** A model's pattern runs on the server's own thread, and may backtrack without end. */
  patternMs: SECOND,
  /** The values of a shell word, or folders after a `cd`, that are checked against rules. Each branch doubles them. */
  shellAlternatives: 64,
  /** Shells may nest this deep, as in `sh -c "sh -c ..."`. A deeper command counts as unreadable. */
  shellDepth: 4,
  /** The program that `sudo` or `xargs` runs is looked for among this many words. */
  wrapperWords: 24,
  /** The files that one command's wildcards and searches are checked for, which takes about ten seconds. */
  checkedFiles: 1_000_000,
  /** A settings file is read before each tool call. Real ones with a thousand rules have 100 KB. */
  settingsFileBytes: 4 * MIB,
  /** .claude.json once held every pasted image, and files of 100 MB have been reported. */
  claudeFileBytes: 256 * MIB,
  /** Up to this size, parsing .claude.json takes only a few milliseconds. */
  smallClaudeFileBytes: 65_536,
  /** The files of the user's set-up that are kept parsed in memory. */
  cachedSetupFiles: 10_000,
  /** The models whose list prices are kept in memory. An imported chat may name any. */
  cachedPrices: 1000,
  /** The files and folders that are looked at below one folder of commands or rules, which every turn reads. */
  setupFolderEntries: 10_000,
  /** An instruction file's imports are followed as far as Claude Code follows them. */
  importHops: 4,
  /** No import is followed once there are this many instruction files. */
  instructionFiles: 500,
  /** A skill's description is cut where Claude Code cuts it. */
  skillDescriptionChars: 1536,
  /** About 10,000 tokens of descriptions are sent with every request. Further skills are listed by name. */
  skillListChars: 30_000,
  /**
   * This many subfolders of an untrusted folder are searched for skills, before each turn. With more, the turn asks.
   */
  trustCheckedFolders: 20_000,
  /** A command's time when the model names none, and the most that it may name. */
  commandMs: 2 * MINUTE,
  longestCommandMs: 10 * MINUTE,
  /** The wait for a command's last output when a child in the background keeps its pipes open. */
  commandDrainMs: 100,
  /** Off Linux, the time between two runs of `ps` that note an agent's processes before they lose their parent. */
  processWatchMs: 2_000,

  /** Years of transcripts are tens of thousands of files. More is a whole disk, chosen by mistake. */
  importFiles: 500_000,
  /** A followed session counts as running for this long after its last write. */
  followedQuietMs: 60_000,
  /** Changes are gathered for this long, and a file whose chat is at work is tried again after that long. */
  followedPauseMs: 150,
  followedRetryMs: 1000,
  /** A folder that cannot be watched or opened is tried again after this long. */
  followedRewatchMs: 30_000,
  /** A prompt waits this long for an import to let its chat's file be read. */
  followedSendWaitMs: 5000,
  /** More changed files than this join the backlog, behind the sessions that are running. */
  followedTogether: 64,
  /** This many running chats keep their readers in memory. */
  followedOpenChats: 16,
  /** If this much before the end of the last read is unchanged, a file has only grown. */
  followedTailBytes: KIB,
  /** A file is read in pieces of this size, and the first of them is small where only its start is wanted. */
  readBytes: 256 * KIB,
  firstReadBytes: 16 * KIB,
  /** A file in which this much shows no sign of a transcript is not read further. */
  identifyBytes: MIB,
  identifyLines: 1000,
  /** This is far above the largest request that an API takes, and below the longest string that Node can hold. */
  lineChars: 256 * MIB,
  /** A few bytes of zstd can stand for a block of 128 KiB, so only this many are decompressed at a time. */
  compressedBytes: KIB,
  /** This much of a chat's records stays in memory while it is read. Of the rest, only the start of each text does. */
  heldChars: 8 * MIB,
  outlineChars: 40,
  /** A JSON export is parsed as one string. */
  archiveBytes: 500 * MIB,
  /** How often over a damaged line is searched for whole records: about once for each level of a torn one. */
  salvagePasses: 32,
  /** The damaged lines that are named for one file. */
  reportedDamage: 1000,
  /** A tool's input may nest this deep. Some thousands would overflow the stack of whatever writes it. */
  inputDepth: 200,
  /** A request carries at most this much of an imported chat's files, to leave room under 100 images and 32 MB. */
  importedFilesSent: 80,
  importedFileBytesSent: 16 * MIB,
  /** Long work writes this much in one transaction, and yields the thread after this long. */
  sliceRows: 128,
  sliceChars: 512 * KIB,
  sliceMs: 4,
  /** Long work waits at most this long for a turn's first token. */
  giveWayMs: 500,

  /** A search is typed, or is a pasted error. */
  queryChars: 2000,
  /** Search ranks this many of the newest matches together, each by this much of its start. */
  rankedMatches: 200,
  rankedChars: 20_000,
  /** Of a tool's longer output, search covers half as much of its start and of its end. Agents keep far less. */
  searchedOutputChars: 200_000,
  /** No disk takes a longer name for a file. */
  fileNameChars: 255,
  /** A shorter start of a word matches too much to be of use. */
  prefixChars: 3,
  /** More places of one word in one text change neither its rank nor its snippet. */
  placesPerPhrase: 50,
  snippetChars: 200,
  /** One write to the search index takes this many messages, or this much of them. A send may have to wait for it. */
  indexedTogether: 400,
  indexedBytes: 256 * KIB,
  /** New messages are indexed this long after a turn ends, or sooner if someone searches. */
  indexDelayMs: 2 * SECOND,
  /** The web app searches once typing has paused this long, and asks this often how far an import is. */
  typingPauseMs: 150,
  progressPollMs: 400,

  /** The longest path that Linux opens, and more than a URL of a repository needs. */
  pathChars: 4096,
  /** Pins are a short list, and are sent with every change to their project. */
  pinnedFiles: 200,
  /** A server's settings become a process's arguments and environment. */
  mcpServersChars: 100_000,
  /** The wait for a server to start and list its tools, as long as Claude Code's. */
  mcpStartMs: 30 * SECOND,
  /** A turn waits this long for a server, and then goes on without it. */
  mcpWaitMs: 5 * SECOND,
  /** OpenAI takes 128 tools in a request, and the built-in ones need some of them. */
  addedTools: 118,
  /** The longest name of a tool that OpenAI takes. */
  toolNameChars: 64,
  /** The start of a text file that a preview shows. The whole can be downloaded. */
  previewBytes: MIB,
  /**
   * These are the timeouts of a git command that only looks, and one that clones, checks out or runs the user's hooks.
   */
  gitMs: MINUTE,
  longGitMs: 30 * MINUTE,
  /** A setup command is one argument of the shell's, and Linux takes 128 KiB for one. */
  setupCommandChars: 20_000,
  /** A worktree's setup is ended after this long, which leaves time to install packages and build. */
  setupMs: 60 * MINUTE,
  /** The end of a setup's output that is kept, and how often it is saved. A stop takes up to that long. */
  setupOutputChars: 64_000,
  setupSaveMs: 250,
  /** How often a client that shows a running setup reads its output. */
  setupPollMs: 500,
  /** A project's named commands, and those that are suggested for it. */
  runCommands: 100,
  /** The shells and named commands that run at once on a server, and the ended runs whose output it keeps. */
  chatProcesses: 64,
  endedRuns: 100,
  /** The end of a shell's or a run's output that is kept, which is some thousands of lines. */
  scrollbackChars: 256_000,
  /** A program that writes more than this in one interval waits for the next, so that it cannot hog the server. */
  outputBurstChars: 256_000,
  outputIntervalMs: 50,
  /** The end of a run's or a background command's output that is shown, and of a run's that the agent is sent. */
  shownOutputChars: 64_000,
  sentOutputChars: 16_000,
  /** How often a client reads the state of named commands, and how old a list of their ports may be. */
  runPollMs: 500,
  portCheckMs: 2 * SECOND,
  /** What a device is sent of a shell's output before it must have drawn some. */
  shellWindowChars: 64_000,
  /** One message from a socket. A client sends a long paste in pieces. */
  socketMessageBytes: 64 * 1024,
  /** Typed or pasted text that a shell's program has not read yet. */
  shellInputBytes: 4 * MIB,
  /** The columns or rows of a shell. */
  shellCells: 1000,
  /** The size of a `.worktreeinclude`. */
  worktreeIncludeBytes: MIB,
  /** What is copied into a new worktree while its request waits. A large `node_modules` has 200,000 files. */
  worktreeCopiedFiles: 500_000,
  worktreeCopiedBytes: 20 * 1024 * MIB,
  /** The files that are copied at once. */
  worktreeCopyBatch: 32,
  /** The branches that are offered as a worktree's base. Any other can still be named. */
  listedBranches: 1000,
  /** How often worktrees' branches are checked while lists are followed, and how old a check may be when none is. */
  branchPollMs: 10 * SECOND,
  branchFreshMs: 2 * SECOND,
  /** This leaves room for the names of a million files. */
  gitOutputBytes: 128 * MIB,
  /** This much of a long list is read before the server turns to other work. */
  gitSliceBytes: 131_072,
  /** Git tries each named path on each file of the index, so beyond this many it is quicker to name none. */
  gitPathspecs: 64,
  /** Fewer objects are stored one by one, and more as a pack. It is git's own `transfer.unpackLimit`. */
  looseObjects: 100,
  /** The files in Git LFS whose hashes are kept in memory, so that a touched one is read once. */
  cachedLfsHashes: 100_000,
  /** The coarsest clock of a file system, which is FAT's. */
  fileClockMs: 2 * SECOND,
  /** A message is one argument of git's, and Linux takes 128 KiB for one. */
  commitMessageChars: 30_000,
  /** The commits and the files that the web app lists before a merge. */
  mergeListItems: 20,
  /** GitHub takes no longer title or text for a pull request. */
  pullRequestTitleChars: 256,
  pullRequestBodyChars: 65_536,
  /** How often the web app asks for a pull request that is on screen. */
  pullRequestPollMs: 30 * SECOND,
  /** The timeout of a call of gh, and how much of its output's end is kept. Only a log is ever longer. */
  ghMs: 2 * MINUTE,
  ghOutputChars: 16 * MIB,
  /** The end of a failed check's log that the agent gets, and all that it gets of checks or comments at once. */
  checkLogChars: 12_000,
  feedbackChars: 200_000,
  /** One answer holds this many changed files and this much diff. A file beyond that is asked for by its path. */
  changedFiles: 5000,
  diffBytes: 8 * MIB,
  /** A review waits this long before it reads its diff again, so that a run of tool calls costs one reading. */
  reviewRefreshMs: 500,
  /** A sentence names this many things, and counts the rest. */
  namesInSentence: 5,
  /** The preview of a move shows a folder with more files than this as one line. */
  unfoldedFolderFiles: 10,
  /** A larger file is shown as changed, with no diff. */
  comparedFileBytes: 2 * MIB,
  /** A folder with more untracked or changed files than this, such as a home folder, gets no checkpoints. */
  checkpointFiles: 200_000,
  checkpointListBytes: 32 * MIB,
  /** This leaves room to list a million tracked files with their sizes. */
  checkpointIndexBytes: 320 * MIB,
  checkpointRetryMs: 10 * MINUTE,
  /** A larger file is data or a build, and every version of it would be kept. */
  checkpointFileBytes: 20 * MIB,
  checkpointBatchFiles: 5000,
  /** The longest that a command waits for its snapshot. */
  checkpointMs: 45 * SECOND,
  /** What changes during a command this brief counts as its work. In a longer one a person may have saved a file. */
  briefCommandMs: 2 * SECOND,
  /** How often the files that a running command says it writes are checked for another's change. */
  namedFileCheckMs: 200,
  /** How many of those are checked, and how many of its scripts are read to find them. */
  namedFiles: 100,
  /** A longer script is not read for the files that it writes. */
  scriptBytes: 256 * 1024,
  /** Claude runs a tool anyway once its hook has taken this long, and ours may wait for an approval. A timer holds 24 days. */
  toolHookSeconds: 20 * 24 * 3600,
  /** A call's check waits this long for the user's own hooks, which may rewrite the call. */
  userHookWaitMs: 5000,
  /** It looks this often whether they have finished. */
  userHookPollMs: 25,
  /** The web app lays out this many lines of a file or a diff at once, and shows at most this many unfolded. */
  laidOutLines: 2000,
  unfoldedDiffLines: 500,
  unfoldedDiffFiles: 10,
  /** How soon a chat goes on after its terminal was killed. */
  terminalCheckMs: 500,

  /** The share of a budget at which its warning comes. */
  budgetWarningShare: 0.8,
  /** The share of a plan's limit from which a chat warns of it. */
  planWarningShare: 0.8,
  /** How long an agent's word on who pays is kept. A change from one login to another shows after this time. */
  payerAnswerMs: 5000,
  /** How long a request waits for Claude's binary to say what its subagents have spent. */
  usageAnswerMs: 5000,
  /** The pause before it is asked again, where the answer did not come or took a request to Anthropic. */
  usagePauseMs: 30_000,
  /** The most that a self-driving project's caps can be raised to. */
  familyDepth: 10,
  childrenPerRootRun: 200,
  turnsPerRootRun: 10_000,
  /** A child's longer reply is cut in its parent's prompt, and can be read whole with a tool. */
  reportedReplyChars: 20_000,
  wakeUpsPerChat: 20,
  wakeUpSeconds: 366 * 24 * 3600,
  /** Node's fetch gives up on an answer after five minutes. */
  toolWaitSeconds: 240,
  /** A page of a chat goes into a model's context. A longer message is read on from an offset. */
  toolPageItems: 20,
  toolMessageChars: 4000,
  toolLongMessageChars: 50_000,
  projectsPerToken: 1000,
  /** A token's last use is noted at most this often, so that a read is not also a write. */
  tokenUseMs: MINUTE,

  /** A timer stands still while the machine sleeps, so the time of the next run is compared with the clock this often. */
  clockCheckMs: MINUTE,
  /** A scheduled run that is later than this was missed, as by a machine that slept. */
  lateRunMs: 2 * MINUTE,
  upcomingRuns: 5,
  /**
   * These bound the runs of one trigger: those that wait their turn, those in its history, and the failures in a row
   * that pause it.
   */
  queuedRuns: 100,
  keptRuns: 1000,
  failedRuns: 3,
  /** A run waits for a wake-up that is due within this. A later one would keep its trigger from running for too long. */
  runWakeUpMs: 60 * MINUTE,
  /** The GitHub events that one trigger can name. */
  githubEvents: 100,
  /** How long a turn that no person started waits for an approval, while it holds a process. */
  approvalMinutes: 60,
  /** This is two weeks. Node's timers overflow after 24 days. */
  longestWaitMinutes: 20_160,
  /** This is about 300,000 tokens. Escaped, it still fits a prompt or is refused as one. */
  webhookBytes: MIB,
  /** A signed request that is older may be a replay. */
  signatureAgeMs: 5 * MINUTE,
  /** An event carries this much of the prompt and of the reply of the turn that fires a trigger. */
  eventExcerptChars: 10_000,
  quietMinutes: 10,
  /** The curator reads this many turns at once, and this much of each prompt and reply: at most 70,000 tokens. */
  curatedTurns: 50,
  curatedExcerptChars: 2000,
  /** What a model is given of OVERVIEW.md. */
  overviewChars: 30_000,
  /** The curator holds its two files in memory. */
  notesBytes: 16 * MIB,
  channels: 100,
  /** This fits a lock screen, and with its title the 4 KB of a push message. */
  notificationChars: 400,
  /** The wait for a receiver's answer, and the pause before each further try. */
  deliveryMs: 10 * SECOND,
  deliveryPausesMs: [SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR],
  /** How long a push service keeps a message for a device that is off. */
  pushLifeSeconds: 24 * 3600,
  /** A viewer of a chat reports this often, and counts as gone once it has missed twice. */
  presenceEveryMs: 15 * SECOND,
  presenceLifeMs: 35 * SECOND,
  /** What a chat's last viewer left unanswered is notified after this, which is time enough to reload a page. */
  presenceGraceMs: 3 * SECOND,
  /** The web app asks this often for the triggers, runs and channels that it shows. */
  automationPollMs: 2 * SECOND,
  /** How long `service install` waits for the server to come up. */
  serviceStartMs: 30 * SECOND,

  /**
   * This many events may wait for a slow client, and this many may be stored ones, which can be large. Beyond that, the
   * client reads the store.
   */
  eventBacklog: 10_000,
  storedEventBacklog: 64,
  /** Keeps proxies from closing a quiet event stream. */
  keepAliveMs: 20 * SECOND,

  /** A stream that has missed two keep-alives, or taken nothing for as long, is dead, whatever its socket says. */
  silentStreamMs: 50 * SECOND,
  /** The web app's pause before it connects again. It doubles with each failure. */
  firstReconnectMs: 250,
  longestReconnectMs: 3 * SECOND,
  /** Most chats have no family, so the web app looks for one only once a project's chats are quiet for this long. */
  familyPauseMs: SECOND,
  /** This leaves time to read a toast and reach its Undo. */
  toastMs: 10 * SECOND,
  /** How much of a tool's output or of a long prompt shows before the user asks for the rest. */
  previewLines: 10,
  previewChars: 1500,
  /** A finished turn with more remarks between its calls folds them, but for its longest few above this length. */
  turnRemarks: 8,
  turnReports: 3,
  remarkChars: 300,
  /** A turn shows this many of its last failures, and their output too if it has very few. Two screens hold that. */
  turnFailures: 10,
  openFailures: 2,
  /** A turn lists this many of its changed files before the user asks for the rest. */
  turnFiles: 5,
  /** Find reads no further back after this many matching blocks, and waits this long for the next key. */
  foundBlocks: 10_000,
  findPauseMs: 200,
  /** Longer code stays plain: colouring it would take seconds, and an element for every word. */
  highlightedChars: 50_000,
  /** Comparing texts takes time in the square of their differing lines. */
  diffEdits: 500,
  /** This many chats are listed for one project in the sidebar, and as recent ones. The project's page has them all. */
  sidebarChats: 8,
  recentChats: 10,
  /** With more columns, a chart on a phone has no room for their marks. */
  chartedTurns: 40,
} as const;
