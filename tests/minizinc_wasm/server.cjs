// `node server.cjs SOCKET_PATH` runs the commands of ./minizinc until its stdin closes, and prints a line once it listens.
// The server keeps the optimised code of the WebAssembly module, which a single command is too short to benefit from.
const net = require("node:net");
const { json } = require("node:stream/consumers");
const { runCommand } = require("./runner.cjs");

async function serveConnection(socket) {
  socket.on("error", () => {}); // the client was killed
  const response = await json(socket.iterator({ destroyOnReturn: false }))
    .then(runCommand)
    .catch((error) => ({ stdout: "", stderr: error.stack, code: 1 }));
  socket.end(JSON.stringify(response));
}

net.createServer({ allowHalfOpen: true }, serveConnection).listen(process.argv[2], () => console.log("listening"));
process.stdin.on("end", () => process.exit(0)).resume();
