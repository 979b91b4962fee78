<?php

// Runs one call. The function's file is included here, at the top level, so that its variables are global.

declare(strict_types=1);

namespace Fission;

require __DIR__ . '/common.php';
require __DIR__ . '/handler.php';

register_shutdown_function(static function (): void {
    if (fatalError() === null) {
        return;
    }
    if (headers_sent()) {
        // Only a broken connection tells the supervisor that the response is incomplete. php-cgi replaces the process.
        error_log(fatalError());
        posix_kill(getmypid(), 9);
    }
    answerInstead(500, "the function failed; see its log\n");
});

define('Fission\ENTRY', json_decode($_SERVER['FISSION_FUNCTION'], true));
$_SERVER['SCRIPT_FILENAME'] = ENTRY['file'];
chdir(dirname(ENTRY['file']));

if (ENTRY['function'] === null) {
    require ENTRY['file'];
} else {
    ob_start();
    require ENTRY['file'];
    ob_end_clean();
    callHandler(ENTRY['function']);
}
