package main

import (
	"os"
	"slices"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// installLogger returns a logger of JSON lines, and hands it to the libraries that log globally.
func installLogger(debug bool) logr.Logger {
	level := zapcore.InfoLevel
	if debug {
		level = zapcore.DebugLevel
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	log := zapr.NewLogger(zap.New(lateFields{Core: zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stderr), level)}))

	// The libraries' errors always show. Their routine lines, such as leader election's, would crowd out the tenants'.
	klog.SetLoggerWithOptions(log.WithName("client-go").V(1), klog.ContextualLogger(true))
	ctrllog.SetLogger(log.WithName("controller-runtime").V(1))
	return log
}

// lateFields encodes a logger's fields again for each line. Zap would encode them once, into a buffer of 1 KiB for each
// logger, and every part of every tenant has a logger.
type lateFields struct {
	zapcore.Core
	fields []zapcore.Field
}

func (c lateFields) With(fields []zapcore.Field) zapcore.Core {
	return lateFields{Core: c.Core, fields: slices.Concat(c.fields, fields)}
}

func (c lateFields) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c lateFields) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	return c.Core.Write(entry, slices.Concat(c.fields, fields))
}
