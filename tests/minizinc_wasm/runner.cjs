// Run the npm package's WebAssembly MiniZinc, through the message protocol of its web worker.
// The worker has its own file system, so the directories of the path arguments are copied into it. Output is not streamed.
const fs = require("node:fs");
const path = require("node:path");

const DIST_DIRECTORY = path.join(__dirname, "../../.venv/minizinc-wasm/node_modules/minizinc/dist");
const MOUNT_POINT = "/minizinc";
const WORKER_STDLIB_DIRECTORY = "/usr/share/minizinc";
const STDLIB_DIRECTORY = path.join(DIST_DIRECTORY, "stdlib");
const MAX_COMMANDS_PER_WORKER = 10; // as in the package's own worker pool
// Each indirect call reads the worker's cache of its function table, and a sparse array makes that a hash lookup.
const WORKER_SOURCE = fs
  .readFileSync(path.join(DIST_DIRECTORY, "minizinc-worker.js"), "utf8")
  .replace(/(\w+)=\[\],(?=\w+=e=>\{var n=\1\[e\];return n\|\|)/, "$1=new Array(100000),");

function collectFiles(directories) {
  const files = {};
  for (const directory of directories) {
    for (const name of fs.globSync("**/*.{mzn,dzn,fzn,json,msc}", { cwd: directory })) {
      const file = path.join(directory, name);
      const text = fs.readFileSync(file, "utf8");
      if (name.endsWith(".msc")) {
        const configuration = JSON.parse(text);
        files[configuration.executable.slice(1)] = ""; // MiniZinc checks that it exists
        for (const key of ["executable", "mznlib"]) configuration[key] = MOUNT_POINT + configuration[key];
        files[file.slice(1)] = JSON.stringify(configuration);
      } else {
        files[file.slice(1)] = text;
      }
    }
  }
  return files;
}

let compiledModule;
// Every worker gets a new instance of one compiled module.
const cachingWebAssembly = Object.create(WebAssembly);
cachingWebAssembly.instantiate = async (bytes, imports) => {
  compiledModule ??= new WebAssembly.Module(bytes);
  return { instance: new WebAssembly.Instance(compiledModule, imports) };
};
const runWorker = new Function("require", "__dirname", "WebAssembly", "addEventListener", "postMessage", WORKER_SOURCE);

async function startWorker() {
  let handleMessage;
  const responses = [];
  const addListener = (_, listener) => (handleMessage = listener);
  runWorker(require, DIST_DIRECTORY, cachingWebAssembly, addListener, (message) => responses.push(message));
  const handleRequest = async (data) => {
    await handleMessage({ data });
    return responses.splice(0).findLast(({ type }) => type === "exit" || type === "readStdlibFiles");
  };
  await handleRequest({
    wasmURL: path.join(DIST_DIRECTORY, "minizinc.wasm"),
    dataURL: path.join(DIST_DIRECTORY, "minizinc.data"),
  });
  return { handleRequest, commandCount: 0 };
}

let idleWorker;

// Send `request` to a worker, which is reused unless the command fails.
async function sendRequest(request) {
  const worker = idleWorker ?? (await startWorker());
  idleWorker = undefined;
  const response = await worker.handleRequest(request);
  if (response.code === 0 && ++worker.commandCount < MAX_COMMANDS_PER_WORKER) idleWorker = worker;
  return response;
}

// Copy the worker's libraries to STDLIB_DIRECTORY, where the caller can read them.
async function extractStdlib() {
  const names = [...WORKER_SOURCE.matchAll(/filename:"\/usr\/share\/minizinc\/([^"]+)"/g)].map((match) => match[1]);
  const response = await sendRequest({ readStdlibFiles: names });
  const temporaryDirectory = fs.mkdtempSync(STDLIB_DIRECTORY);
  for (const [name, text] of Object.entries(response.files)) {
    const file = path.join(temporaryDirectory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
  try {
    fs.renameSync(temporaryDirectory, STDLIB_DIRECTORY);
  } catch (error) {
    if (error.code !== "ENOTEMPTY") throw error; // a concurrent run has extracted them
  }
}

// Return the stdout, stderr and exit code of `minizinc` with the arguments `args`.
async function runCommand(args) {
  // The output of these options is constant, and is cached to avoid instantiating the WebAssembly module.
  const cacheFile = ["--version", "--solvers-json"].includes(args[0]) && path.join(DIST_DIRECTORY, `${args[0]}.txt`);
  if (cacheFile && fs.existsSync(cacheFile)) return { stdout: fs.readFileSync(cacheFile, "utf8") };
  if (args[0] === "--config-dirs" && fs.existsSync(STDLIB_DIRECTORY)) {
    return { stdout: `${JSON.stringify({ mznStdlibDir: STDLIB_DIRECTORY })}\n` };
  }
  if (args[0] === "--config-dirs") {
    await extractStdlib();
    return runCommand(args);
  }
  const getDirectory = (file) => (args[args.indexOf(file) - 1] === "-I" ? file : path.dirname(file));
  const response = await sendRequest({
    args: args.map((argument) => (path.isAbsolute(argument) ? MOUNT_POINT + argument : argument)),
    files: collectFiles(new Set(args.filter(path.isAbsolute).map(getDirectory))),
    outputFiles: args.filter((_, index) => args[index - 1] === "--fzn").map((file) => file.slice(1)),
  });
  const restorePaths = (text = "") => text.replaceAll(new RegExp(`(?<![\\w/])${MOUNT_POINT}/`, "g"), "/");
  for (const [name, text] of Object.entries(response.outputFiles ?? {})) {
    if (text !== null) fs.writeFileSync(`/${name}`, restorePaths(text));
  }
  const stdout = restorePaths(response.stdout).replaceAll(WORKER_STDLIB_DIRECTORY, STDLIB_DIRECTORY);
  if (cacheFile && response.code === 0) {
    fs.writeFileSync(`${cacheFile}.${process.pid}`, stdout);
    fs.renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  }
  return { stdout, stderr: restorePaths(response.stderr ?? response.message), code: response.code };
}

module.exports = { runCommand };
