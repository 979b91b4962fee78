<?php

// Runs one call. The function's file is included here, at the top level, so that its variables are global.

declare(strict_types=1);

namespace Fission;

require __DIR__ . '/common.php';

/** Answers with a 500, or cuts off a reply that has begun. */
function failCall(): void
{
    if (headers_sent()) {
        // Only a broken connection tells the supervisor that the response is incomplete. php-cgi replaces the process.
        posix_kill(getmypid(), 9);
    }
    answerInstead(500, "Internal Server Error\n");
}

set_exception_handler(static function (\Throwable $error): void {
    require __DIR__ . '/trace.php';
    file_put_contents('php://stderr', new Trace(ENTRY['root'], ENTRY['lone'] ? ENTRY['file'] : null)->ofThrowable($error) . "\n");
    failCall();
    // The function's own shutdown functions and destructors must not add to the answer.
    ob_start(static fn (): string => '');
});
// PHP logs the errors that are no exceptions itself.
register_shutdown_function(static function (): void {
    if (fatalError() !== null) {
        failCall();
        ob_start(static fn (): string => '');
    }
});

define('Fission\ENTRY', json_decode(getenv('FISSION_FUNCTION'), true));
if (getenv('REQUEST_METHOD') === 'POST' && preg_match('~^(multipart/form-data|application/x-www-form-urlencoded)\b~i', (string) getenv('CONTENT_TYPE'))) {
    require __DIR__ . '/form.php';
}
enterPackage(ENTRY['root'], ENTRY['file']);
setGlobals(ENTRY['globals']);

if (ENTRY['function'] === null) {
    require ENTRY['file'];
} else {
    require __DIR__ . '/handler.php';
    ob_start();
    require ENTRY['file'];
    ob_end_clean();
    callHandler(ENTRY['function']);
}
