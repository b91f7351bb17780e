// leakyBuffers keeps 200 buffers of 100,000 bytes, whose memory is native; tidyBuffers keeps none.
// Both are compiled by then. It prints its process id.
'use strict';
const kept = [];

function leakyBuffers(size) {
    if (size > 0) kept.push(new ArrayBuffer(size));
}

function tidyBuffers(size) {
    return size > 0 ? new ArrayBuffer(size).byteLength : 0;
}

for (let i = 0; i < 200000; i++) {
    leakyBuffers(0);
    tidyBuffers(0);
}
for (let i = 0; i < 200; i++) {
    leakyBuffers(100000);
    tidyBuffers(50000);
}
console.log(process.pid);
process.stdin.resume();
