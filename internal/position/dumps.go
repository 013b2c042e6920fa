package position

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
)

// maxTableBytes bounds a table that is searched.
const maxTableBytes = 64 << 20

// dumpStart matches how the programs begin their output.
var dumpStart = regexp.MustCompile(`\A(?:` + strings.Join([]string{
	// These are exiftool's.
	`(?:[=<-].*\n){0,3}(?:\[\w+\] *|<tr><td>|-)?(?:\w+[:\t])?(?:ExifTool[ -]?Version|GPS ?Version ?ID)`,
	`(?:\[\s*|Array\(Array\()?\{?\s*"SourceFile"\s*(?::|=>)`,
	`<\?xml[^>]*>\s*<rdf:RDF[^>]*>\s*<rdf:Description[^>]*ns\.exiftool\.`,
	// These are ffprobe's and ffmpeg's.
	`ff(?:probe|mpeg) version |Input #0, |;FFMETADATA|# ffprobe output|<\?xml[^>]*>\s*<ffprobe`,
	`\[(?:FORMAT|STREAM|FRAME|PACKET)\]|(?:format|stream)\|\w+=|(?:format|streams\.stream)\.[\w.]+=|format,.*,\d+,\d+,|stream,\d+,\w+,`,
	`\{\s*"(?:format|streams|frames|packets|programs)"(?s:.*)"(?:nb_streams|codec_name|codec_type|major_brand|stream_index)"`,
	// These are ImageMagick's.
	`Image:.*\s+(?:Filename|Format): |exif:\w+=|\[?\s*\{\s*(?:"version": "[\d.]+",\s*)?"image": \{\s*"name"`,
	// These are MediaInfo's.
	`General\s+(?:Complete name|Unique ID|ID|Count) +: |\{\s*"creatingLibrary"|<\?xml[^>]*>\s*<Media[Ii]nfo|<html>(?s:.*)solid Navy(?s:.*)<h2>General<`,
}, "|") + `)`)

var (
	// dumpName matches the name of a photo or a video with the extension of a text behind it.
	dumpName = regexp.MustCompile(mediaExtension + `\.(json|xml|txt|ya?ml)$`)
	// tableStart matches exiftool's CSV, and the delimiter of that.
	tableStart  = regexp.MustCompile(`\ASourceFile([,;\t])`)
	tableColumn = regexp.MustCompile(coordinateTag + `#?$`)
	// taggedCoordinate matches a tag and its value, in any of the programs' notations.
	taggedCoordinate = regexp.MustCompile(`\A` + coordinateTag +
		`(?:"?[ \t]*(?:=>|[:=>\t])|</td><td>|" value=|</et:desc>\s*<et:\w+>|": \{[^}]*?"(?:num|val)":)[ "]*([+-]?\d(?:[\d .,/:'+-]|deg|&#39;)*)`)
	// bareCoordinate matches what is a position in any language: ISO 6709, and degrees with their hemisphere.
	bareCoordinate = regexp.MustCompile(`[+-]\d{2,6}\.\d+[+-]\d{1,7}\.\d+|\d+ deg \d+' [\d.]+\\?" [NSEW]|[\d.]+°[NS] [\d.]+°[EW]`)
	// notAFigure matches the digits that a coordinate of zero has too: denominators, and an escaped minute sign.
	notAFigure = regexp.MustCompile(`[/:]\d+|&#39;`)
)

const coordinateTag = `GPS ?(?:Dest ?)?(?:Latitude|Longt?itude|Position|Coordinates)`

// dumpChecker returns what checks a dump, or nil if a file with this beginning is none. A dump is the
// metadata of a photo or a video as a program has printed it. It can give the position many times
// over and in forms without a label, so it is withheld rather than cleaned.
func dumpChecker(head []byte) func(region) {
	// The replacement character stands for the byte order mark of UTF-16, which is not valid UTF-8.
	head = bytes.TrimLeft(head, "\ufeff\ufffd \r\n")
	if match := tableStart.FindSubmatch(head); match != nil {
		return func(r region) { checkTable(asASCII(r), rune(match[1][0])) }
	}
	if dumpStart.Match(head) {
		return checkDump
	}
	return nil
}

func isCoordinate(value []byte) bool { return hasFigure(notAFigure.ReplaceAll(value, nil)) }

// checkDump withholds a dump that has a position.
func checkDump(r region) {
	checkTags(r)
	for _, end := range asASCII(r).ends(windowBytes) {
		for _, value := range bareCoordinate.FindAll(end.read(0, end.size), -1) {
			if hasFigure(value) {
				r.scan.withhold(inDump)
			}
		}
	}
}

// checkTags withholds a text in which one of EXIF's GPS tags has a coordinate.
func checkTags(r region) {
	const mostBytes = 160
	text := asASCII(r)
	text.search([]string{"GPS"}, false, func(_ string, at int64) int64 {
		match := taggedCoordinate.FindSubmatch(text.read(at, mostBytes))
		if match != nil && isCoordinate(match[1]) {
			r.scan.withhold(inDump)
		}
		return 0
	})
}

// checkTable withholds exiftool's CSV if a column of coordinates has one.
func checkTable(r region, delimiter rune) {
	table := csv.NewReader(io.NewSectionReader(regionReader{r}, 0, maxTableBytes))
	table.Comma = delimiter
	table.LazyQuotes = true
	table.FieldsPerRecord = -1
	names, _ := table.Read() // With these settings, reading fails only at the end.
	var columns []int
	for column, name := range names {
		if tableColumn.MatchString(name) {
			columns = append(columns, column)
		}
	}
	if len(columns) > 0 && r.size > maxTableBytes {
		r.scan.withhold(tooIntricate)
	}
	for len(columns) > 0 && !r.scan.stopped() {
		row, err := table.Read()
		if err != nil {
			return
		}
		for _, column := range columns {
			if column < len(row) && isCoordinate([]byte(row[column])) {
				r.scan.withhold(inDump)
			}
		}
	}
}
