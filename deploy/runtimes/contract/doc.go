// Package contract holds the five runtimes to the contract in doc/runtimes.md. Its tests start each real runtime,
// specialize it as the agent does, and send it raw HTTP as the router does. Each row is stated once and runs against all five.
//
//	make -C deploy/runtimes test-contract TEST_ARGS='-run TestContract/ruby'
//
// testdata/handlers.yaml has packages without an entry point, and the handler that a runtime must find in each. The console's lint
// is tested with the same table.
//
// # The probe
//
// Only the function differs. It is the one file testdata/<language>/main.<extension>, and its entry point is the default one.
// The tests save it with a BOM and CRLF, and put the file d.txt beside it.
//
// While it loads, the probe keeps a copy of its environment and the text of d.txt, which it opens by that name. If the
// variable PROBE_LOAD is "throw", it then calls fail. If it is "exit", it exits with status 3. The function fail throws an
// error with the message "secret", on a line that holds the comment "throws here".
//
// The header X-Probe says what a call does:
//
//	echo    Also the default. Answers with a JSON object:
//	          method        the request's
//	          target        the path and query, undecoded
//	          path          what the usual accessor of the path gives
//	          scheme, host  of a link that is built from the request; the host includes a port
//	          link          the caller's whole URL, built as doc/runtimes.md says
//	          headers       an object with lower-case names; repeated values are joined by ", ", and cookies by "; "
//	          lookup        the header that X-Probe-Lookup names, read as on the stock image (by its CGI name, if the
//	                        language has those), or null
//	          params        an object of the route's parameters; Go lists the names userId, user_id and rest
//	          body          the exact bytes, in base64
//	          proxy         the variable HTTP_PROXY, or null
//	          everything    a text with every other view of the headers: raw headers, environ, $_SERVER
//	form    Answers with a JSON object: "a", which is that field of the parsed form, and "body", as above.
//	state   Answers with a JSON object:
//	          variablesAtLoad, variables  objects of the environment, then and now
//	          child                       what the child process `/usr/bin/env -0` prints
//	          dataAtLoad, data            the text of d.txt, then and now
//	reply   Answers as the body says: {"status": 200, "headers": {"Name": ["value"]}, "body": "<base64>"}.
//	text    Answers with the string "é✓", and leaves the rest to the runtime.
//	stream  Sends "first", waits until the file that X-Probe-File names exists, and sends "last".
//	cut     Sends "first", waits likewise, and calls fail.
//	throw   Calls fail.
//	print   Prints the body, and adds no newline. X-Probe-To says how: to "stdout", to "stderr", through the usual "logger"
//	        (which may add what it likes), or to stdout from "elsewhere", which is a thread or a timer that the call waits for.
//	hold    Prints the body to stdout, creates the file <X-Probe-File>.held, waits until <X-Probe-File> exists, prints the body
//	        again, and answers "held". It adds no newline.
//	linger  Answers at once, and leaves a thread, a timer or, in PHP, a process behind. That prints the line "lingering" after
//	        each 20 ms, for as long as the file that X-Probe-File names exists.
//	kill    Writes the body to the file that X-Probe-File names, and sends SIGKILL to its own process.
//
// The probe also prints the line "probe loaded" while it loads.
package contract
